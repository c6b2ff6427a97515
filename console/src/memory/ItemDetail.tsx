import { useQuery } from "@tanstack/react-query";
import { ArrowUpRight, Pencil, Trash2, X } from "lucide-react";
import { useState } from "react";

import { post } from "../api/client";
import { asText, listIn, parseJson } from "../api/json";
import { useChange } from "../api/queries";
import type { RunPage } from "../api/types";
import { link, setParams } from "../shell/route";
import { Form } from "../ui/forms";
import { JsonView } from "../ui/JsonView";
import { idOf, Message } from "../ui/Message";
import { Ago, Fold, IconButton, Problem, Text } from "../ui/parts";
import { choose } from "./ItemList";
import { isFact, remove, rewriteDocument, rewriteFact } from "./items";
import { Revisions } from "./Revisions";
import type { Revision } from "./timeline";

interface Trace {
  source: { thread_id: string | null; run_id: string | null; messages: unknown } | null;
  recalled_by: RunPage;
}

function Editor({ item: opened, onDone }: { item: Revision; onDone: () => void }) {
  const [item] = useState(opened); // saving over an item that has changed meanwhile is then a conflict
  const [text, setText] = useState(
    isFact(item) ? asText(item.value?.text) : JSON.stringify(item.value, null, 2),
  );
  const save = useChange(async () => {
    await (isFact(item) ? rewriteFact(item, text) : rewriteDocument(item, parseJson(text)));
    onDone();
  });
  return (
    <Form className="stack" onSubmit={save.mutate}>
      <textarea
        aria-label="New value"
        autoFocus
        className={isFact(item) ? "" : "mono"}
        rows={isFact(item) ? 3 : 10}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Problem error={save.error} />
      <div className="line">
        <button className="primary" disabled={save.isPending}>
          Save
        </button>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
      </div>
    </Form>
  );
}

function Source({ source }: Pick<Trace, "source">) {
  if (!source) return <p className="muted">It was written through the API, by no run or job.</p>;
  if (source.messages === null)
    return <p className="muted">The thread that it came from has been deleted.</p>;
  const messages = listIn(source.messages);
  return (
    <>
      {messages.map((message, index) => (
        <Message key={index} message={message} />
      ))}
      {source.thread_id && (
        <a
          className="line"
          href={link("threads", source.thread_id, { run: source.run_id, message: idOf(messages[0]) })}
        >
          <ArrowUpRight />
          <span className="clip">Open in {source.thread_id}</span>
        </a>
      )}
    </>
  );
}

function Provenance({ item: { namespace, key, version } }: { item: Revision }) {
  const { data, error } = useQuery({
    queryKey: ["trace", namespace, key, version],
    queryFn: () => post<Trace>("/respool/store/trace", { namespace, key, version }),
  });
  if (!data) return <Problem error={error} />;
  const { runs, cursor } = data.recalled_by;
  return (
    <>
      <section className="stack tight" aria-label="Source">
        <h3>Came from</h3>
        <Source source={data.source} />
      </section>
      <section className="stack tight" aria-label="Used by">
        <h3>Used by{cursor && `, the last ${runs.length} runs`}</h3>
        {runs.length === 0 && <p className="muted">No run has recalled it yet.</p>}
        {runs.map((run) => (
          <a key={run.run_id} className="line" href={link("threads", run.thread_id, { run: run.run_id })}>
            <ArrowUpRight />
            <span className="clip grow">
              {run.thread_id} <small>run {run.run_id.slice(-6)}</small>
            </span>
            <small>
              <Ago time={run.created_at} />
            </small>
          </a>
        ))}
      </section>
    </>
  );
}

/** One item as it stood just after the change at `at`. */
export function ItemDetail({ latest, at }: { latest: Revision; at: number }) {
  const [isEditing, setEditing] = useState(false);
  const removal = useChange(() => remove(latest));
  const history: Revision[] = [];
  for (let revision: Revision | undefined = latest; revision; revision = revision.previous)
    history.push(revision);
  const past = history.filter(({ index }) => index <= at);
  const [shown] = past;
  // An edit or an undo has no source of its own.
  const sourced = past.find((revision) => revision.value && (revision.thread_id ?? revision.job_id)) ?? shown;
  return (
    <>
      <h2>
        <span className="grow">{isFact(latest) ? "Fact" : "Document"}</span>
        {shown === latest && latest.value && (
          <>
            <IconButton label="Edit" Icon={Pencil} onClick={() => setEditing(true)} />
            <IconButton label="Delete" Icon={Trash2} onClick={() => removal.mutate()} />
          </>
        )}
        <IconButton label="Close" Icon={X} onClick={() => choose(undefined)} />
      </h2>
      <div className="scroll stack loose">
        <Problem error={removal.error} />
        {isEditing && <Editor item={latest} onDone={() => setEditing(false)} />}
        {!shown?.value && <p className="muted">{shown ? "It has been deleted." : "It did not exist yet."}</p>}
        {!isEditing &&
          shown?.value &&
          (isFact(shown) ? (
            <div className="stack tight">
              <p className="fact">
                <Text>{asText(shown.value.text)}</Text>
              </p>
              <Fold summary="As stored">
                <JsonView value={{ id: shown.key, ...shown.value }} />
              </Fold>
            </div>
          ) : (
            <JsonView value={shown.value} depth={2} />
          ))}
        {sourced && <Provenance item={sourced} />}
        <section>
          <h3>History</h3>
          <Revisions revisions={history} onPick={({ index }) => setParams({ at: index })} />
        </section>
      </div>
    </>
  );
}
