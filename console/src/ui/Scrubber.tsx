import { ChevronLeft, ChevronRight, ChevronsRight } from "lucide-react";
import type { ReactNode } from "react";

import { useKeys } from "../shell/keys";
import { IconButton } from "./parts";

/** Moves among `length` moments, of which the last is the present. */
export function Scrubber({
  label,
  length,
  at,
  onMove,
  children,
}: {
  label: string;
  length: number;
  at: number;
  onMove: (at: number) => void;
  children: ReactNode;
}) {
  const last = length - 1;
  const moveTo = (wanted: number) => () => onMove(Math.max(0, Math.min(last, wanted)));
  useKeys({ ArrowLeft: moveTo(at - 1), ArrowRight: moveTo(at + 1), Home: moveTo(0), End: moveTo(last) });
  return (
    <div className="scrubber">
      <IconButton label="Step back" Icon={ChevronLeft} disabled={at <= 0} onClick={moveTo(at - 1)} />
      <IconButton label="Step forward" Icon={ChevronRight} disabled={at >= last} onClick={moveTo(at + 1)} />
      <input
        type="range"
        aria-label={label}
        min={0}
        max={last}
        value={at}
        style={{ backgroundSize: `${last > 0 ? (100 * at) / last : 100}% 4px, 100% 4px` }}
        onChange={(event) => onMove(event.target.valueAsNumber)}
      />
      <IconButton label="Go to the end" Icon={ChevronsRight} disabled={at >= last} onClick={moveTo(last)} />
      <output>{children}</output>
    </div>
  );
}
