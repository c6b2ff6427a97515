import { Pin, PinOff } from "lucide-react";

import type { Inspection } from "../api/types";
import { setParams, useRoute } from "../shell/route";
import { Changes } from "../ui/Changes";
import { number } from "../ui/format";
import { JsonView } from "../ui/JsonView";
import { Empty, Fold, Tabs } from "../ui/parts";
import { Calls } from "./Calls";
import { Events } from "./Events";
import type { Tree, TreeNode } from "./tree";

function Difference({
  inspection,
  selected,
  pinned,
}: {
  inspection: Inspection;
  selected: TreeNode;
  pinned?: TreeNode;
}) {
  return (
    <>
      <div className="line">
        <span className="muted grow">
          {pinned ? `From the pinned step ${pinned.step} to step ${selected.step}` : "From the step before"}
        </span>
        {pinned ? (
          <button onClick={() => setParams({ from: null })}>
            <PinOff />
            Unpin
          </button>
        ) : (
          <button
            title="Then choose any checkpoint, on any branch"
            onClick={() => setParams({ from: selected.id })}
          >
            <Pin />
            Pin to compare
          </button>
        )}
      </div>
      <Changes changes={inspection.changes} />
      {inspection.changes.length === 0 && (
        <Empty title="The state is the same">
          {pinned
            ? "Choose another checkpoint to compare it with."
            : "The Calls tab shows what the run did outside it."}
        </Empty>
      )}
    </>
  );
}

function State({ inspection: { state, omitted }, onMore }: { inspection: Inspection; onMore: () => void }) {
  return (
    <>
      {Object.entries(omitted).map(([channel, amount]) => (
        <p key={channel} className="muted">
          The first {number(amount)} of <code>{channel}</code> are left out.{" "}
          <button className="link" onClick={onMore}>
            Show more
          </button>
        </p>
      ))}
      <JsonView value={state.values} />
      <Fold summary="Checkpoint">
        <JsonView value={{ id: state.checkpoint_id, next: state.next, ...state.metadata }} />
      </Fold>
    </>
  );
}

interface Props {
  id: string;
  updatedAt: string;
  tree: Tree;
  selected: TreeNode;
  inspection: Inspection;
  onSelect: (node: TreeNode | undefined) => void;
  onMore: () => void;
}

export function Inspector({ id, updatedAt, tree, selected, inspection, onSelect, onMore }: Props) {
  const { params } = useRoute();
  const tab = params.get("tab") ?? "Calls";
  return (
    <>
      <Tabs
        names={["Calls", "Changes", "State", "Events"]}
        current={tab}
        onChange={(tab) => setParams({ tab })}
      />
      <div className="scroll stack" role="tabpanel" aria-label={tab}>
        {tab === "Changes" && (
          <Difference
            inspection={inspection}
            selected={selected}
            pinned={tree.byId.get(params.get("from") ?? "")}
          />
        )}
        {tab === "State" && <State inspection={inspection} onMore={onMore} />}
        {tab === "Calls" && (
          <Calls
            id={id}
            updatedAt={updatedAt}
            selected={selected}
            onSelect={(at) => onSelect(tree.byId.get(at))}
          />
        )}
        {tab === "Events" && <Events id={id} updatedAt={updatedAt} />}
      </div>
    </>
  );
}
