import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { get, path } from "../api/client";
import { Diagram, type Arrow } from "../ui/Diagram";
import type { Tree, TreeNode } from "./tree";

const MOST_ARROWS = 200;

const nextOf = (node: TreeNode) => (node.next.length > 0 ? [...new Set(node.next)] : ["__end__"]);

/** For a graph that the server does not have: the ways that its runs have taken. */
function arrowsTaken(tree: Tree) {
  const arrows = new Map<string, Arrow>();
  for (const node of tree.nodes) {
    if (node.source !== "loop" || !node.above) continue;
    for (const source of new Set(node.above.next)) {
      for (const target of nextOf(node)) arrows.set(`${source}\n${target}`, { source, target });
    }
  }
  return [...arrows.values()].slice(0, MOST_ARROWS);
}

export function GraphView({
  graph,
  tree,
  selected,
}: {
  graph: string | null;
  tree: Tree;
  selected?: TreeNode;
}) {
  const drawn = useQuery({
    queryKey: ["graph", graph],
    queryFn: () => get<{ edges: Arrow[] }>(path`/assistants/${graph ?? ""}/graph`),
    enabled: graph !== null,
    staleTime: Infinity,
    structuralSharing: true,
  });
  const arrows = useMemo(
    () => drawn.data?.edges ?? (drawn.isLoading ? [] : arrowsTaken(tree)),
    [drawn.data, drawn.isLoading, tree],
  );
  const marks = useMemo(() => {
    const ran = selected?.source === "loop" ? (selected.above?.next ?? []) : [];
    const next = selected ? nextOf(selected) : [];
    return new Map([
      ...ran.map((name) => [name, "ran"] as const),
      ...next.map((name) => [name, `active ${selected?.stopped ?? ""}`] as const),
    ]);
  }, [selected]);
  return (
    <div className="graph">
      <h2>
        {graph ? "Graph" : "Paths taken"}{" "}
        <small className="legend">
          <i className="ran" />
          just ran <i className="active" />
          up next
        </small>
      </h2>
      {arrows.length > 0 && <Diagram label="Graph" arrows={arrows} marks={marks} />}
    </div>
  );
}
