// Boxes and arrows, laid out by dagre and drawn by React Flow.
import { Graph, layout, type Point } from "@dagrejs/dagre";
import {
  BaseEdge,
  ControlButton,
  Controls,
  getViewportForBounds,
  Handle,
  MarkerType,
  Position,
  ReactFlow,
  useReactFlow,
  useStore,
  type Edge,
  type EdgeProps,
  type Node,
  type NodeProps,
  type Rect,
} from "@xyflow/react";
import { Maximize } from "lucide-react";
import { memo, useCallback, useEffect, useMemo } from "react";

import { excerpt } from "./format";

export interface Arrow {
  source: string;
  target: string;
  label?: string;
  conditional?: boolean;
}

type BoxNode = Node<{ name: string }>;
type ArrowEdge = Edge<{ points: Point[]; middle: Point }>;

const GAP = 4; // between a box and its arrows
const LEAST_ZOOM = 0.1;
const MARGINS = { x: "20px", top: "8px", bottom: "28px" } as const; // the buttons are at the bottom

const titleOf = (name: string) => excerpt(name.replace(/^__(start|end)__$/, "$1"), 28);

/** Wide scripts take about two columns a character. */
const widthOf = (text: string) => 7.2 * (text.length + (text.match(/[\u2e80-\uffff]/g)?.length ?? 0));

const sizeOf = (name: string) => ({ width: widthOf(titleOf(name)) + 24, height: 28 });

function boundsOf(points: Point[]): Rect {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

function laidOut(arrows: Arrow[]) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 18, ranksep: 26, edgesep: 14 });
  // Numbered, because dagre keeps names as members of plain objects.
  const names = [...new Set(arrows.flatMap(({ source, target }) => [source, target]))];
  const idOf = (name: string) => String(names.indexOf(name));
  for (const name of names) {
    const { width, height } = sizeOf(name);
    graph.setNode(idOf(name), { width: width + 2 * GAP, height: height + 2 * GAP });
  }
  arrows.forEach(({ source, target, label }, index) => {
    const room = label ? { width: widthOf(titleOf(label)), height: 16, labelpos: "c" } : {};
    graph.setEdge(idOf(source), idOf(target), room, String(index));
  });
  layout(graph);

  const nodes = names.map((name): BoxNode => {
    const { x, y } = graph.node(idOf(name)) as Point;
    const size = sizeOf(name);
    const position = { x: x - size.width / 2, y: y - size.height / 2 };
    return { id: idOf(name), type: "box", position, ...size, measured: size, data: { name } };
  });
  const edges = arrows.map(({ source, target, label, conditional }, index): ArrowEdge => {
    const { points, x, y } = graph.edge(idOf(source), idOf(target), String(index)) as Point & {
      points: Point[];
    };
    return {
      id: String(index),
      type: "arrow",
      source: idOf(source),
      target: idOf(target),
      label: label && titleOf(label),
      className: conditional ? "conditional" : "",
      markerEnd: { type: MarkerType.ArrowClosed, color: "var(--faint)", width: 15, height: 15 },
      data: { points, middle: { x, y } },
    };
  });
  const corners = nodes.flatMap(({ position: { x, y }, width = 0, height = 0 }) => [
    { x, y },
    { x: x + width, y: y + height },
  ]);
  return { nodes, edges, bounds: boundsOf([...corners, ...edges.flatMap(({ data }) => data?.points ?? [])]) };
}

/** Rounds each corner of a line through `points`. */
function curveThrough(points: Point[]) {
  const pieces = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0 || !next) return `${index === 0 ? "M" : "L"}${x} ${y}`;
    const end = index + 2 === points.length ? next : { x: (x + next.x) / 2, y: (y + next.y) / 2 };
    return `Q${x} ${y} ${end.x} ${end.y}`;
  });
  return pieces.join("");
}

const NODE_TYPES = {
  box: ({ data }: NodeProps<BoxNode>) => (
    <>
      <Handle type="target" position={Position.Top} />
      {titleOf(data.name)}
      <Handle type="source" position={Position.Bottom} />
    </>
  ),
};

const EDGE_TYPES = {
  arrow: ({ data, label, markerEnd }: EdgeProps<ArrowEdge>) => (
    <BaseEdge
      path={curveThrough(data?.points ?? [])}
      label={label}
      labelX={data?.middle.x}
      labelY={data?.middle.y}
      markerEnd={markerEnd}
    />
  ),
};

/** Fits the view again when the drawing or its room changes. React Flow's own fit would cut off arrows. */
function ViewControls({ bounds }: { bounds: Rect }) {
  const { setViewport } = useReactFlow();
  const width = useStore((state) => state.width);
  const height = useStore((state) => state.height);
  const fit = useCallback(
    () => void setViewport(getViewportForBounds(bounds, width, height, LEAST_ZOOM, 1.1, MARGINS)),
    [setViewport, bounds, width, height],
  );
  useEffect(fit, [fit]);
  return (
    <Controls showInteractive={false} showFitView={false}>
      <ControlButton aria-label="Fit the view" title="Fit the view" onClick={fit}>
        <Maximize />
      </ControlButton>
    </Controls>
  );
}

interface Props {
  label: string;
  /** Laid out again whenever this is another array. */
  arrows: Arrow[];
  /** A CSS class, by the box's name. */
  marks: Map<string, string>;
  onPick?: (name: string) => void;
}

export const Diagram = memo(function Diagram({ label, arrows, marks, onPick }: Props) {
  const drawing = useMemo(() => laidOut(arrows), [arrows]);
  const nodes = useMemo(
    () =>
      drawing.nodes.map((node) => ({
        ...node,
        className: `${/^__(start|end)__$/.test(node.data.name) ? "terminal" : ""} ${marks.get(node.data.name) ?? ""}`,
      })),
    [drawing, marks],
  );
  return (
    <figure className="diagram" aria-label={label}>
      <ReactFlow<BoxNode, ArrowEdge>
        nodes={nodes}
        edges={drawing.edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        minZoom={LEAST_ZOOM}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        onNodeClick={onPick && ((_event, node) => onPick(node.data.name))}
      >
        <ViewControls bounds={drawing.bounds} />
      </ReactFlow>
    </figure>
  );
});
