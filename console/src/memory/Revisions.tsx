import { Undo2 } from "lucide-react";

import { useChange } from "../api/queries";
import { setParams } from "../shell/route";
import { Ago, Badge, Paged, Problem } from "../ui/parts";
import { choose } from "./ItemList";
import { summaryOf, undo } from "./items";
import { verbOf, type Revision } from "./timeline";

const TONES = { Added: "good", Changed: "accent", Deleted: "bad" } as const;

/** Changes, of which each item's last can be undone. */
export function Revisions({
  revisions,
  onPick,
}: {
  revisions: Revision[];
  onPick: (revision: Revision) => void;
}) {
  const undoing = useChange(async (revision: Revision) => {
    await undo(revision);
    setParams({ at: null });
  });
  const draw = (revision: Revision, index: number) => (
    <li key={index}>
      <div className="line">
        <Badge tone={TONES[verbOf(revision)]}>{verbOf(revision)}</Badge>
        <small className="grow">
          <Ago time={revision.updated_at} />
        </small>
        {!revision.next && (
          <button className="quiet" disabled={undoing.isPending} onClick={() => undoing.mutate(revision)}>
            <Undo2 />
            Undo
          </button>
        )}
      </div>
      <button className="plain" onClick={() => onPick(revision)}>
        {revision.previous?.value && <s className="muted">{summaryOf(revision.previous)}</s>}
        {revision.value && <span>{summaryOf(revision)}</span>}
      </button>
    </li>
  );
  return (
    <>
      <Problem error={undoing.error} />
      <ol className="revisions" aria-label="Changes">
        <Paged entries={revisions} size={20} draw={draw} />
      </ol>
    </>
  );
}

export function RecentChanges({ revisions }: { revisions: Revision[] }) {
  return (
    <>
      <h2>Latest changes</h2>
      <div className="scroll">
        <Revisions revisions={revisions} onPick={choose} />
      </div>
    </>
  );
}
