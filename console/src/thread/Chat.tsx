import { GitFork, MessagesSquare, Pencil, Play, SendHorizontal, Square } from "lucide-react";
import { memo, useEffect, useRef, useState, type KeyboardEvent } from "react";

import { path, post } from "../api/client";
import { isObject, listIn, parseJson } from "../api/json";
import { useChange } from "../api/queries";
import type { Inspection, Interrupt, Outline } from "../api/types";
import { count } from "../ui/format";
import { Form } from "../ui/forms";
import { JsonView } from "../ui/JsonView";
import { idOf, Message } from "../ui/Message";
import { Empty, IconButton, Problem, Text } from "../ui/parts";
import { useDrafts } from "./reading";
import { startRun } from "./running";

/** JSON if it is JSON, and otherwise the text. */
function answerIn(text: string) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

const Entry = memo(function Entry({
  message,
  isMarked,
  onEdit,
}: {
  message: unknown;
  isMarked: boolean;
  onEdit?: (message: unknown) => void;
}) {
  return (
    <Message message={message} isMarked={isMarked}>
      {onEdit && idOf(message) && (
        <IconButton label="Edit this message" Icon={Pencil} onClick={() => onEdit(message)} />
      )}
    </Message>
  );
});

function Question({ interrupt, onAnswer }: { interrupt: Interrupt; onAnswer?: (answer: unknown) => void }) {
  const [text, setText] = useState("");
  const { question, ...rest } = isObject(interrupt.value) ? interrupt.value : { question: interrupt.value };
  const isWorded = typeof question === "string";
  return (
    <section className="question stack" aria-label="Interrupt">
      <h3>{onAnswer ? "Waiting for an answer" : "The run asked"}</h3>
      {isWorded && (
        <strong>
          <Text>{question}</Text>
        </strong>
      )}
      {(!isWorded || Object.keys(rest).length > 0) && (
        <JsonView value={isWorded ? rest : interrupt.value} depth={2} />
      )}
      {onAnswer && (
        <Form className="line wrap" onSubmit={() => onAnswer(answerIn(text))}>
          <button type="button" className="primary" title="Answers true" onClick={() => onAnswer(true)}>
            Yes
          </button>
          <button type="button" title="Answers false" onClick={() => onAnswer(false)}>
            No
          </button>
          <input
            className="grow"
            aria-label="Answer"
            placeholder="Or text, or JSON"
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
          <button disabled={!text}>Answer</button>
        </Form>
      )}
    </section>
  );
}

function Composer({
  forks,
  onSend,
  onStop,
}: {
  forks: boolean;
  onSend: (text: string) => Promise<void>;
  onStop?: () => void;
}) {
  const [text, setText] = useState("");
  function send() {
    if (!text.trim()) return;
    setText("");
    onSend(text).catch(() => setText(text));
  }
  function press(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.key === "Escape") event.currentTarget.blur();
    // An input method for Chinese or Japanese uses Enter to choose a word.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  }
  return (
    <Form className="composer" onSubmit={send}>
      <textarea
        aria-label="Message"
        data-main-field
        rows={1}
        placeholder={forks ? "Say something else from here" : "Write a message"}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={press}
      />
      {onStop && (
        <button type="button" onClick={onStop}>
          <Square />
          Stop
        </button>
      )}
      <button className="primary" disabled={!text.trim()}>
        {forks ? <GitFork /> : <SendHorizontal />}
        {forks ? "Fork" : "Send"}
      </button>
    </Form>
  );
}

interface Props {
  id: string;
  outline: Outline;
  inspection?: Inspection;
  isNewest: boolean;
  canRun: boolean;
  /** The id of a message to point out. */
  marked: string | null;
  onEdit?: (message: unknown) => void;
  onMore: () => void;
}

export function Chat({ id, outline, inspection, isNewest, canRun, marked, onEdit, onMore }: Props) {
  const { active_run_id: activeRun } = outline;
  const state = inspection?.state;
  const messages = listIn(state?.values.messages);
  const omitted = inspection?.omitted.messages ?? 0;
  const drafts = [...useDrafts(id, activeRun)].filter(
    ([draft, text]) => isNewest && text && !messages.some((message) => idOf(message) === draft),
  );
  const run = useChange((request: object) =>
    startRun(id, outline, { checkpoint_id: isNewest ? undefined : state?.checkpoint_id, ...request }),
  );
  const stop = useChange(() => post(path`/threads/${id}/runs/${activeRun ?? ""}/cancel`, {}));
  const canGoOn = canRun && !activeRun && !run.isPending;

  const transcript = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (marked) transcript.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [marked, state?.checkpoint_id]);

  return (
    <>
      {/* It is laid out from the bottom, which keeps the newest message in view. */}
      <div
        className="transcript"
        ref={transcript}
        role="log"
        aria-label="Conversation"
        data-checkpoint={state?.checkpoint_id}
      >
        <div>
          {omitted > 0 && (
            <button className="link" onClick={onMore}>
              Show more of {count(omitted, "earlier message")}
            </button>
          )}
          {messages.length === 0 && (state || outline.checkpoints.length === 0) && (
            <Empty Icon={MessagesSquare} title="No messages at this point">
              {state ? "The State tab shows every channel." : canRun && "Write one below."}
            </Empty>
          )}
          {messages.map((message, index) => (
            <Entry
              key={messages.length - index}
              message={message}
              isMarked={idOf(message) === marked}
              onEdit={onEdit}
            />
          ))}
          {drafts.map(([draft, content]) => (
            <Message key={draft} message={{ type: "ai", content }} />
          ))}
          {state?.interrupts.map((interrupt) => (
            <Question
              key={interrupt.id}
              interrupt={interrupt}
              onAnswer={
                canGoOn && isNewest
                  ? (answer) => run.mutate({ command: { resume: { [interrupt.id]: answer } } })
                  : undefined
              }
            />
          ))}
          {state?.tasks.map(
            ({ error }, index) => error && <Problem key={index} error={{ message: error }} />,
          )}
          {canGoOn && state && state.next.length > 0 && (!isNewest || state.interrupts.length === 0) && (
            <button className="go-on" onClick={() => run.mutate({})}>
              <Play />
              {isNewest ? "Go on" : "Run again"} from here
            </button>
          )}
        </div>
      </div>
      <Problem error={run.error ?? stop.error} />
      {canRun ? (
        <Composer
          forks={!isNewest}
          onSend={(content) => run.mutateAsync({ input: { messages: [{ type: "human", content }] } })}
          onStop={activeRun ? () => stop.mutate() : undefined}
        />
      ) : (
        <p className="composer muted">
          This server does not run the thread&apos;s graph, so here it can only be read.
        </p>
      )}
    </>
  );
}
