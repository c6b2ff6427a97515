import { Brain, GitFork, RotateCcw, SearchX } from "lucide-react";
import { useCallback, useMemo, useState } from "react";

import { useInfo } from "../api/queries";
import type { Outline, Thread } from "../api/types";
import { useKeys } from "../shell/keys";
import { link, setParams, useRoute } from "../shell/route";
import { count, dateTime } from "../ui/format";
import { Badge, Empty, Problem, Status, Tabs } from "../ui/parts";
import { Scrubber } from "../ui/Scrubber";
import { Chat } from "./Chat";
import { ForkDialog } from "./ForkDialog";
import { GraphView } from "./GraphView";
import { History } from "./History";
import { Inspector } from "./Inspector";
import { useInspection, useOutline, useThread } from "./reading";
import { ReplayDialog } from "./ReplayDialog";
import { showLatest } from "./running";
import { pathTo, type Tree, type TreeNode } from "./tree";

const FIRST_TAIL = 20;

/** The checkpoint that the address names, by default the newest, and the branch that the scrubber runs along. */
function useSelection(tree: Tree, params: URLSearchParams) {
  const run = params.get("run");
  const endOfRun = useMemo(
    () => (run ? tree.nodes.findLast((node) => node.run_id === run) : undefined),
    [tree, run],
  );
  const newest = tree.nodes.at(-1);
  const named = tree.byId.get(params.get("at") ?? "") ?? endOfRun;
  const selected = named ?? newest;
  const tip = (tree.byId.get(params.get("tip") ?? "") ?? selected)?.tip;
  const path = useMemo(() => pathTo(tip), [tip]);
  function select(node: TreeNode | undefined) {
    if (!node || (node === newest && !params.has("from"))) return showLatest();
    // Going back past a fork must not move the scrubber to another branch.
    const keepsBranch = path[node.depth] === node && node.tip !== tip;
    setParams({ at: node.id, tip: keepsBranch ? tip?.id : null, run: null, message: null });
  }
  return {
    selected,
    path,
    select,
    isNewest: selected === newest,
    isGone: !named && (params.has("at") || run !== null),
  };
}

function Workbench({ thread, outline }: { thread: Thread; outline: Outline & { tree: Tree } }) {
  const { thread_id: id, updated_at: updatedAt } = thread;
  const { tree } = outline;
  const { params } = useRoute();
  const { selected, path, select, isNewest, isGone } = useSelection(tree, params);
  const [tail, setTail] = useState(FIRST_TAIL);
  const pinned = tree.byId.get(params.get("from") ?? "");
  const inspection = useInspection(id, updatedAt, selected?.id, pinned?.id ?? "", tail);
  const [editing, setEditing] = useState<{ message?: unknown }>();
  const [isReplaying, setReplaying] = useState(false);
  const pane = params.get("pane") ?? "Chat";

  const canRun = useInfo().data?.graphs.includes(outline.graph_id ?? "") ?? false;
  const openEditor = useCallback((message?: unknown) => setEditing({ message }), []);
  const edit = canRun && inspection.data && !outline.active_run_id ? openEditor : undefined;
  const replay = selected && (() => setReplaying(true));
  useKeys({ e: edit, r: replay });

  return (
    <div className="workbench">
      <header className="title-bar">
        <h1 className="clip">{id}</h1>
        <Status status={thread.status} />
        {outline.graph_id && <Badge>{outline.graph_id}</Badge>}
        {outline.run_by_client && <Badge>Python</Badge>}
        {outline.user_id && (
          <a className="line" href={link("memory", outline.user_id)} title="This user's memory">
            <Brain />
            {outline.user_id}
          </a>
        )}
        <div className="actions">
          <button disabled={!edit} onClick={() => edit?.()}>
            <GitFork />
            Edit and fork
          </button>
          <button disabled={!replay} onClick={replay}>
            <RotateCcw />
            Replay
          </button>
        </div>
      </header>
      {selected && (
        <Scrubber
          label="Checkpoint"
          length={path.length}
          at={selected.depth}
          onMove={(at) => select(path[at])}
        >
          <b>Step {selected.step}</b> {dateTime(selected.created_at)}
        </Scrubber>
      )}
      {isGone && (
        <Problem error={{ message: "The thread has no checkpoint for this link, so it shows its latest." }} />
      )}
      <Problem error={inspection.error} />
      <Tabs
        className="narrow-only"
        names={["History", "Chat", "Details"]}
        current={pane}
        onChange={(pane) => setParams({ pane })}
      />
      <div className="panes thread-panes">
        <section data-shown={pane === "History"}>
          <h2>
            History <small>{count(tree.nodes.length, "checkpoint")}</small>
          </h2>
          {selected ? (
            <History tree={tree} path={path} selected={selected} onSelect={select} />
          ) : (
            <Empty title="No checkpoints yet">Each step of a run saves one.</Empty>
          )}
        </section>
        <section data-shown={pane === "Chat"}>
          <Chat
            id={id}
            outline={outline}
            inspection={inspection.data}
            isNewest={isNewest}
            canRun={canRun}
            marked={params.get("message")}
            onEdit={edit}
            onMore={() => setTail(4 * tail)}
          />
        </section>
        <section data-shown={pane === "Details"}>
          <GraphView graph={canRun ? outline.graph_id : null} tree={tree} selected={selected} />
          {selected && inspection.data && (
            <Inspector
              id={id}
              updatedAt={updatedAt}
              tree={tree}
              selected={selected}
              inspection={inspection.data}
              onSelect={select}
              onMore={() => setTail(4 * tail)}
            />
          )}
        </section>
      </div>
      {editing && inspection.data && (
        <ForkDialog
          id={id}
          outline={outline}
          state={inspection.data.state}
          message={editing.message}
          onClose={() => setEditing(undefined)}
        />
      )}
      {isReplaying && (
        <ReplayDialog
          id={id}
          outline={outline}
          run={selected?.run_id ?? null}
          onClose={() => setReplaying(false)}
        />
      )}
    </div>
  );
}

function KnownThread({ thread }: { thread: Thread }) {
  const outline = useOutline(thread.thread_id, thread.updated_at);
  return outline.data ? (
    <Workbench thread={thread} outline={outline.data} />
  ) : (
    <Problem error={outline.error} />
  );
}

export function ThreadPage({ id }: { id: string }) {
  const thread = useThread(id);
  if (thread.data === null)
    return (
      <Empty Icon={SearchX} title="There is no such thread">
        It may have been deleted, or be in another space. <a href={link("threads")}>See the threads</a>
      </Empty>
    );
  return (
    <>
      <Problem error={thread.error} />
      {thread.data && <KnownThread thread={thread.data} />}
    </>
  );
}
