import { MessagesSquare, Plus, SearchX } from "lucide-react";
import { useState } from "react";

import { post } from "../api/client";
import { useChange, useInfo } from "../api/queries";
import type { Thread } from "../api/types";
import { useKeys } from "../shell/keys";
import { go, link, setParams, useRoute } from "../shell/route";
import { Dialog } from "../ui/Dialog";
import { Choice, Field, Form, SearchBox } from "../ui/forms";
import { Empty, Problem } from "../ui/parts";
import { useSettled } from "../ui/settled";
import { useFoundThreads } from "./finding";
import { ThreadRow } from "./ThreadRow";

const STATUSES = { "": "Any status", idle: "Idle", busy: "Busy", interrupted: "Interrupted", error: "Error" };

function NewThread({ onClose }: { onClose: () => void }) {
  const graphs = useInfo().data?.graphs ?? [];
  // A project with auth handlers has no built-in graphs.
  const [graph, setGraph] = useState(graphs.includes("echo") ? "echo" : (graphs[0] ?? ""));
  const [user, setUser] = useState("");
  const create = useChange(async () => {
    const thread = await post<Thread>("/threads", {
      metadata: { graph_id: graph, user_id: user || undefined },
    });
    go(link("threads", thread.thread_id));
  });
  return (
    <Dialog title="New thread" onClose={onClose}>
      <Form className="stack" onSubmit={create.mutate}>
        <Field label="Graph">
          <Choice options={graphs} value={graph} onChange={setGraph} />
        </Field>
        <Field label="User">
          <input
            placeholder="Needed by graphs that remember"
            value={user}
            onChange={(event) => setUser(event.target.value)}
          />
        </Field>
        <Problem error={create.error} />
        <button className="primary" disabled={create.isPending}>
          Create
        </button>
      </Form>
    </Dialog>
  );
}

function Filters({ params }: { params: URLSearchParams }) {
  const bind = (name: string) => ({
    value: params.get(name) ?? "",
    onChange: (event: { target: HTMLInputElement }) => setParams({ [name]: event.target.value }),
  });
  return (
    <div className="filters">
      <SearchBox
        label="Text, or a thread's id"
        value={params.get("text") ?? ""}
        onChange={(text) => setParams({ text })}
      />
      <input aria-label="User" placeholder="User" {...bind("user")} />
      <input aria-label="Error" placeholder="Error" {...bind("error")} />
      <Choice
        aria-label="Status"
        options={STATUSES}
        value={params.get("status") ?? ""}
        onChange={(status) => setParams({ status })}
      />
      <label className="line muted">
        From <input type="datetime-local" {...bind("since")} />
      </label>
      <label className="line muted">
        Until <input type="datetime-local" {...bind("until")} />
      </label>
    </div>
  );
}

function focusRow(step: number) {
  const rows = [...document.querySelectorAll<HTMLElement>(".thread-row")];
  rows[rows.findIndex((row) => row === document.activeElement) + step]?.focus();
}

export function ThreadsPage() {
  const { params } = useRoute();
  const filters = useSettled(params.toString());
  const found = useFoundThreads(filters);
  const [isCreating, setCreating] = useState(false);
  useKeys({ j: () => focusRow(1), k: () => focusRow(-1) });
  const isEmpty = found.data?.length === 0 && !found.hasNextPage;
  return (
    <div className="page">
      <header className="line">
        <h1 className="grow">Threads</h1>
        <button className="primary" onClick={() => setCreating(true)}>
          <Plus />
          New thread
        </button>
      </header>
      <Filters params={params} />
      <Problem error={found.error} />
      {found.error && filters && <a href={link("threads")}>Clear the filters</a>}
      <div className="card rows" aria-busy={found.isPlaceholderData || found.isPending}>
        {found.data?.map((match) => (
          <ThreadRow key={match.thread.thread_id} {...match} />
        ))}
        {isEmpty && filters && (
          <Empty Icon={SearchX} title="No thread matches">
            {params.has("user") && "A user's id must be whole. "}
            <a href={link("threads")}>Clear the filters</a>
          </Empty>
        )}
        {isEmpty && !filters && (
          <Empty Icon={MessagesSquare} title="No threads yet">
            Press New thread to chat here, or point a LangGraph client at <code>{location.origin}</code>. For
            a sample to look around in, run <code>respool demo</code>.
          </Empty>
        )}
      </div>
      {found.hasNextPage && (
        <button disabled={found.isFetchingNextPage} onClick={() => void found.fetchNextPage()}>
          Look further back
        </button>
      )}
      {isCreating && <NewThread onClose={() => setCreating(false)} />}
    </div>
  );
}
