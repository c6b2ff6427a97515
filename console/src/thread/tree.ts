// The shape of a thread's checkpoints: who descends from whom, and in which lane each branch is drawn.
import type { Checkpoint, Outline } from "../api/types";

/** A line of descent from row `first` to row `last`, each the oldest child of the one before. */
export interface Branch {
  first: number;
  last: number;
  lane: number;
  from?: TreeNode;
}

export interface TreeNode extends Checkpoint {
  row: number;
  depth: number;
  above?: TreeNode;
  branch: Branch;
  /** Its newest descendant, or else itself. */
  tip?: TreeNode;
}

export interface Tree {
  nodes: TreeNode[];
  byId: Map<string, TreeNode>;
  branches: Branch[];
  lanes: number;
}

const MOST_LANES = 8;

export const startOf = (branch: Branch) => branch.from?.row ?? branch.first;

function giveLanes(branches: Branch[]) {
  const ends: number[] = [];
  for (const branch of branches.toSorted((a, b) => startOf(a) - startOf(b))) {
    const free = ends.findIndex((end) => end < startOf(branch));
    branch.lane = free >= 0 ? free : Math.min(ends.length, MOST_LANES - 1);
    ends[branch.lane] = Math.max(ends[branch.lane] ?? 0, branch.last);
  }
  return ends.length;
}

export function treeOf({ checkpoints, run_by_client }: Outline): Tree {
  const byId = new Map<string, TreeNode>();
  const branches: Branch[] = [];
  const nodes = checkpoints.map((checkpoint, row) => {
    const above = byId.get(checkpoint.parent ?? "");
    const branch =
      above && above.branch.last === above.row
        ? above.branch
        : { first: row, last: row, lane: 0, from: above };
    if (branch.first === row) branches.push(branch);
    branch.last = row;
    const node: TreeNode = { ...checkpoint, row, depth: above ? above.depth + 1 : 0, above, branch };
    // A client's run that has no id of its own goes by that of its input.
    if (run_by_client) node.run_id ??= node.source === "input" ? node.id : (above?.run_id ?? null);
    byId.set(node.id, node);
    return node;
  });
  for (const node of nodes.toReversed()) {
    node.tip ??= node;
    if (node.above && node.tip.row > (node.above.tip?.row ?? -1)) node.above.tip = node.tip;
  }
  return { nodes, byId, branches, lanes: giveLanes(branches) };
}

/** From the root to `tip`, so a node's place in it is its depth. */
export function pathTo(tip: TreeNode | undefined) {
  const path: TreeNode[] = [];
  for (let node = tip; node; node = node.above) path.push(node);
  return path.reverse();
}

/** What made the checkpoint. */
export function titleOf(node: TreeNode) {
  if (node.source !== "loop") return { input: "New turn", update: "Edit", fork: "Fork" }[node.source];
  const ran = [...new Set(node.above?.next)].map((name) => (name === "__start__" ? "input" : name));
  return ran.join(", ") || "step";
}
