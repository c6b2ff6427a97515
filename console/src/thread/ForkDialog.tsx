import { useState } from "react";

import { path, post } from "../api/client";
import { listIn, parseJson, type JsonObject } from "../api/json";
import { useChange } from "../api/queries";
import type { Inspection, Outline } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { Field, Form } from "../ui/forms";
import { idOf, isMessage, speakerOf } from "../ui/Message";
import { Problem, Tabs } from "../ui/parts";
import { showLatest, startRun } from "./running";

interface Props {
  id: string;
  outline: Outline;
  state: Inspection["state"];
  /** By default the last. */
  message: unknown;
  onClose: () => void;
}

/** Replaces a message and drops those after it. After a user's message, the graph starts over. */
function rewriting(message: JsonObject, content: unknown, later: unknown[]) {
  const removals = later.map((each) => ({ type: "remove", id: idOf(each), content: "" }));
  return {
    values: { messages: [{ ...message, content }, ...removals] },
    as_node: speakerOf(message) === "User" ? "__start__" : undefined,
  };
}

export function ForkDialog({ id, outline, onClose, ...opened }: Props) {
  const [{ state, message: chosen }] = useState(opened); // the thread may move on meanwhile
  const messages = listIn(state.values.messages);
  const candidate = chosen ?? messages.at(-1);
  const message = isMessage(candidate) && idOf(candidate) ? candidate : undefined;
  const later = messages.slice(messages.indexOf(message) + 1);
  const isText = typeof message?.content === "string";

  const [mode, setMode] = useState(message ? "Message" : "State");
  const [text, setText] = useState(
    isText ? String(message.content) : JSON.stringify(message?.content, null, 2),
  );
  const [update, setUpdate] = useState("{\n  \n}");
  const [node, setNode] = useState("");
  const [runs, setRuns] = useState(true);

  const fork = useChange(async () => {
    const edit =
      mode === "Message" && message
        ? rewriting(message, isText ? text : parseJson(text), later)
        : { values: parseJson(update), as_node: node || undefined };
    const { checkpoint_id } = await post<{ checkpoint_id: string }>(path`/threads/${id}/state`, {
      ...edit,
      checkpoint_id: state.checkpoint_id,
    });
    if (runs) await startRun(id, outline, { checkpoint_id });
    showLatest();
    onClose();
  });

  return (
    <Dialog title="Edit and fork" onClose={onClose}>
      <p className="muted">
        The edit becomes a new checkpoint, and the thread goes on from there. What it has now stays in its
        history.
      </p>
      {message && <Tabs names={["Message", "State"]} current={mode} onChange={setMode} />}
      <Form className="stack" onSubmit={fork.mutate}>
        {mode === "Message" ? (
          <>
            <Field label={`${speakerOf(message)}'s message`}>
              <textarea rows={5} value={text} onChange={(event) => setText(event.target.value)} />
            </Field>
            {later.length > 0 && (
              <p className="muted">The fork leaves out the {count(later.length, "message")} after it.</p>
            )}
          </>
        ) : (
          <>
            <Field label="Values by channel, as JSON. They go through the reducers.">
              <textarea
                className="mono"
                rows={7}
                value={update}
                onChange={(event) => setUpdate(event.target.value)}
              />
            </Field>
            <Field label="As if written by the node">
              <input
                placeholder="The one that ran last"
                value={node}
                onChange={(event) => setNode(event.target.value)}
              />
            </Field>
          </>
        )}
        <label className="line">
          <input type="checkbox" checked={runs} onChange={(event) => setRuns(event.target.checked)} />
          Then run the graph, with real model and tool calls
        </label>
        <Problem error={fork.error} />
        <button className="primary" disabled={fork.isPending}>
          Fork
        </button>
      </Form>
    </Dialog>
  );
}
