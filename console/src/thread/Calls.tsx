// What the selected checkpoint's run did outside its state: model, tool and memory calls.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Brain, CircleDot, Sparkles, Wrench } from "lucide-react";
import { useState } from "react";

import { post } from "../api/client";
import { asText, isObject, listIn, type JsonObject } from "../api/json";
import type { Call, Step, StepPage } from "../api/types";
import { itemLink, summaryOf } from "../memory/items";
import { count, duration, number } from "../ui/format";
import { JsonView } from "../ui/JsonView";
import { Message } from "../ui/Message";
import { Empty, Fold, Paged, Problem, Status } from "../ui/parts";
import { useSettled } from "../ui/settled";
import type { TreeNode } from "./tree";

const PAGE_STEPS = 50;
const MOST_STEPS = 1000; // that the server gives at once
const FIRST_MESSAGES = 20;

const KINDS: Record<string, string> = {
  store_read: "Read memory",
  store_write: "Write memory",
  extraction: "Update memory",
  answer: "Answer",
  once: "Side effect",
  clock: "Clock",
};

const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});

function ModelCall({ call, onMore }: { call: Call; onMore: () => void }) {
  const omitted = call.messages_omitted ?? 0;
  return (
    <>
      <h3>Prompt</h3>
      {Boolean(call.system) && <Message message={{ type: "system", content: call.system }} />}
      {omitted > 0 && (
        <button className="link" onClick={onMore}>
          Show more of {count(omitted, "earlier message")}
        </button>
      )}
      {listIn(call.messages).map((message, index) => (
        <Message key={index} message={message} />
      ))}
      <Fold summary="Tools and parameters">
        <JsonView value={call.request} />
      </Fold>
      {call.result !== null && (
        <>
          <h3>Answer</h3>
          <Message message={call.result} />
        </>
      )}
    </>
  );
}

function OtherCall({ call }: { call: Call }) {
  const items = call.items?.map((item, index) => (
    <a key={index} href={itemLink(item)}>
      {summaryOf(item)}
    </a>
  ));
  return (
    <>
      {call.request !== null && (
        <>
          <h3>Request</h3>
          <JsonView value={call.request} />
        </>
      )}
      <h3>Result</h3>
      {items?.length ? items : <JsonView value={call.result} />}
    </>
  );
}

function CallView({ call, onMore }: { call: Call; onMore: () => void }) {
  const [request, result] = [objectIn(call.request), objectIn(call.result)];
  const { input_tokens, output_tokens } = objectIn(result.usage_metadata);
  const model = objectIn(result.response_metadata).model_name ?? request.model;
  const title =
    call.kind === "model"
      ? asText(model || "model")
      : call.kind === "tool"
        ? asText(request.name)
        : (KINDS[call.kind] ?? call.kind);
  const Icon =
    { model: Sparkles, tool: Wrench, store_read: Brain, store_write: Brain, extraction: Brain }[call.kind] ??
    CircleDot;
  const summary = (
    <>
      <Icon />
      <span className={`clip grow ${call.error ? "bad-text" : ""}`}>{title}</span>
      {input_tokens !== undefined && (
        <small>
          {asText(input_tokens)} in · {asText(output_tokens)} out
        </small>
      )}
      <small>{duration(call.ms)}</small>
    </>
  );
  return (
    <Fold className="call" summary={summary}>
      <div className="stack">
        {call.kind === "model" ? <ModelCall call={call} onMore={onMore} /> : <OtherCall call={call} />}
        <Problem error={call.error} />
      </div>
    </Fold>
  );
}

function StepView({
  step,
  longest,
  isSelected,
  onSelect,
  onMore,
}: {
  step: Step;
  longest: number;
  isSelected: boolean;
  onSelect: (at: string) => void;
  onMore: () => void;
}) {
  const at = step.result_checkpoint_id ?? step.checkpoint_id ?? "";
  return (
    <Paged
      entries={step.tasks}
      draw={(task, index) => (
        <section key={index} className="task" aria-current={isSelected || undefined}>
          <header className="line">
            <button className="link clip" disabled={Boolean(step.checkpoint_ns)} onClick={() => onSelect(at)}>
              {task.node === "__start__" ? "input" : (task.node ?? "task")}
            </button>
            {step.checkpoint_ns && (
              <small className="clip">in {step.checkpoint_ns.replace(/:[^|]*/g, "")}</small>
            )}
            {task.status !== "finished" && <Status status={task.status} />}
            <span className="grow" />
            <span className="meter">
              <i style={{ width: `${(100 * task.ms) / longest}%` }} />
            </span>
            <small className="took">{duration(task.ms)}</small>
          </header>
          {task.calls.map((call, index) => (
            <CallView key={index} call={call} onMore={onMore} />
          ))}
          <Problem error={task.error} />
        </section>
      )}
    />
  );
}

/** Where the page that holds the checkpoint's step begins, unless subgraphs have put it further on. */
function offsetOf(node: TreeNode) {
  let steps = 0;
  for (let above = node.above; above?.run_id === node.run_id && above.source === "loop"; above = above.above)
    ++steps;
  return steps - (steps % PAGE_STEPS);
}

export function Calls({
  id,
  updatedAt,
  selected,
  onSelect,
}: {
  id: string;
  updatedAt: string;
  selected: TreeNode;
  onSelect: (at: string) => void;
}) {
  // The server reads the thread's log for this, so it waits until the scrubber rests.
  const rested = useSettled(selected, 120);
  const [messages, setMessages] = useState(FIRST_MESSAGES);
  const [limit, setLimit] = useState(PAGE_STEPS);
  const query = {
    thread_id: id,
    run_id: rested.run_id,
    offset: offsetOf(rested),
    limit,
    max_messages: messages,
  };
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["steps", query, updatedAt],
    queryFn: () => post<StepPage>("/respool/steps", query),
    enabled: rested.run_id !== null,
    placeholderData: keepPreviousData,
  });
  if (!rested.run_id)
    return (
      <Empty title="No run made this checkpoint">It is an edit of the state. The Changes tab shows it.</Empty>
    );
  if (!data) return <Problem error={error} />;
  const longest = data.steps.flatMap((step) => step.tasks).reduce((most, task) => Math.max(most, task.ms), 1);
  return (
    <div className="stack tight" aria-busy={isPlaceholderData}>
      <p className="line muted">
        <span className="clip grow">
          Run <code>{rested.run_id}</code>
        </span>
        <small>
          {number(data.input_tokens)} tokens in · {number(data.output_tokens)} out
        </small>
      </p>
      {data.steps.map((step, index) => (
        <StepView
          key={`${step.checkpoint_id} ${index}`}
          step={step}
          longest={longest}
          isSelected={step.result_checkpoint_id === selected.id}
          onSelect={onSelect}
          onMore={() => setMessages(4 * messages)}
        />
      ))}
      {data.next_offset !== null && limit < MOST_STEPS && (
        <button className="link" onClick={() => setLimit(Math.min(MOST_STEPS, 2 * limit))}>
          Show later steps
        </button>
      )}
    </div>
  );
}
