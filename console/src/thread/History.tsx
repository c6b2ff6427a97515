import { memo } from "react";

import { useKeys } from "../shell/keys";
import { clock } from "../ui/format";
import { Badge } from "../ui/parts";
import { VirtualList } from "../ui/VirtualList";
import { startOf, titleOf, type Branch, type Tree, type TreeNode } from "./tree";

const ROW = 30;
const LANE = 14;

const xOf = (branch: Branch) => LANE * branch.lane + LANE / 2;

/** The part of a branch's line that crosses one row. */
function lineOf(branch: Branch, row: number) {
  const x = xOf(branch);
  if (branch.from?.row === row) return `M${xOf(branch.from.branch)} ${ROW / 2}Q${x} ${ROW / 2} ${x} ${ROW}`;
  return `M${x} ${row === startOf(branch) ? ROW / 2 : 0}V${row === branch.last ? ROW / 2 : ROW}`;
}

const Row = memo(function Row({ tree, node, isOnPath }: { tree: Tree; node: TreeNode; isOnPath: boolean }) {
  const crossing = tree.branches.filter((branch) => startOf(branch) <= node.row && node.row <= branch.last);
  const lines = new Map(crossing.map((branch) => [lineOf(branch, node.row), branch.lane]));
  return (
    <div className="checkpoint" data-source={node.source} data-aside={!isOnPath || undefined}>
      <svg width={LANE * tree.lanes} height={ROW} aria-hidden>
        {[...lines].map(([line, lane]) => (
          <path key={line} d={line} className={`lane-${lane % 4}`} />
        ))}
        <circle
          cx={xOf(node.branch)}
          cy={ROW / 2}
          r={node.source === "loop" ? 3 : 4.5}
          className={`lane-${node.branch.lane % 4}`}
        />
      </svg>
      <span className="clip grow">{titleOf(node)}</span>
      {node.stopped && <Badge tone={node.stopped === "error" ? "bad" : "warning"}>{node.stopped}</Badge>}
      {node.source === "loop" ? <small>{node.step}</small> : <small>{clock(node.created_at)}</small>}
    </div>
  );
});

export function History({
  tree,
  path,
  selected,
  onSelect,
}: {
  tree: Tree;
  path: TreeNode[];
  selected: TreeNode;
  onSelect: (node: TreeNode) => void;
}) {
  const step = (by: number) => () => onSelect(tree.nodes[selected.row + by] ?? selected);
  useKeys({ j: step(1), k: step(-1) });
  return (
    <VirtualList
      label="Checkpoints"
      entries={tree.nodes}
      rowHeight={ROW}
      selected={selected.row}
      onSelect={onSelect}
      draw={(node) => <Row tree={tree} node={node} isOnPath={path[node.depth] === node} />}
    />
  );
}
