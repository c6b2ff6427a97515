import { ChevronLeft, ChevronRight, ChevronsRight } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";

import { useKeys } from "../shell/keys";
import { IconButton } from "./parts";

const DRAG_PAUSE_MS = 50;

/** The thumb follows a drag at every frame. The page has far more to draw, and is told after each pause. */
function useDrag(onMove: (at: number) => void) {
  const [dragged, setDragged] = useState<number>();
  const drag = useRef({ onMove, timer: 0, untold: undefined as number | undefined }).current;
  useEffect(() => {
    drag.onMove = onMove;
  });
  useEffect(() => () => clearTimeout(drag.timer), [drag]);

  function tell() {
    if (drag.untold !== undefined) drag.onMove(drag.untold);
    drag.timer = drag.untold === undefined ? 0 : setTimeout(tell, DRAG_PAUSE_MS);
    drag.untold = undefined;
    setDragged(undefined);
  }

  function dragTo(at: number) {
    drag.untold = at;
    if (drag.timer) setDragged(at);
    else tell();
  }

  return [dragged, dragTo] as const;
}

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
  const [dragged, dragTo] = useDrag(onMove);
  const shown = dragged ?? at;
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
        value={shown}
        style={{ backgroundSize: `${last > 0 ? (100 * shown) / last : 100}% 4px, 100% 4px` }}
        onChange={(event) => dragTo(event.target.valueAsNumber)}
      />
      <IconButton label="Go to the end" Icon={ChevronsRight} disabled={at >= last} onClick={moveTo(last)} />
      <output>{children}</output>
    </div>
  );
}
