// A chat page on either official `useStream`. The query names the server, the hook and the thread.
import { useStream as useClassicStream } from "@langchain/langgraph-sdk/react";
import { useStream } from "@langchain/react";
import { createElement, useState } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);
const human = (content) => ({ messages: [{ type: "human", content }] });

function useThread() {
  const [threadId, setThreadId] = useState(query.get("thread"));
  const onThreadId = (id) => {
    query.set("thread", id);
    history.replaceState(null, "", `?${query}`);
    setThreadId(id);
  };
  return { apiUrl: query.get("server"), assistantId: "concierge", threadId, onThreadId };
}

const draft = () => document.querySelector("input").value;

function row(message, edit, branches) {
  return (
    <li key={message.id}>
      <span className={message.type}>{message.text ?? message.content}</span>
      {message.type === "human" && <button onClick={edit}>Edit</button>}
      {branches}
    </li>
  );
}

function page(stream, rows, send, answer) {
  return (
    <main data-busy={stream.isLoading || stream.isThreadLoading}>
      <ol>{rows}</ol>
      {stream.error != null && <p role="alert">{String(stream.error.message ?? stream.error)}</p>}
      {stream.interrupt && (
        <p role="status">
          {stream.interrupt.value} <button onClick={() => answer("yes")}>Yes</button>
        </p>
      )}
      <input aria-label="Message" />
      <button onClick={send}>Send</button>
      <button onClick={() => stream.stop()}>Stop</button>
    </main>
  );
}

function ClassicChat() {
  const stream = useClassicStream({ ...useThread(), fetchStateHistory: { limit: 100 }, reconnectOnMount: true });
  const rows = stream.messages.map((message) => {
    const { firstSeenState, branch, branchOptions = [] } = stream.getMessagesMetadata(message) ?? {};
    const edit = () => stream.submit(human(draft()), { checkpoint: firstSeenState.parent_checkpoint });
    const branches = branchOptions.map((option, index) => (
      <button key={option} disabled={option === branch} onClick={() => stream.setBranch(option)}>
        Branch {index + 1}
      </button>
    ));
    return row(message, edit, branches);
  });
  const answer = (resume) => stream.submit(null, { command: { resume } });
  return page(stream, rows, () => stream.submit(human(draft())), answer);
}

function ProtocolChat() {
  const stream = useStream({ ...useThread(), transport: query.get("hook") });
  // `useMessageMetadata` names the checkpoint before the latest step, whichever message it is asked about.
  const edit = async (message) => {
    const states = await stream.client.threads.getHistory(stream.threadId, { limit: 100 });
    const first = states.findLast((state) => state.values.messages?.some(({ id }) => id === message.id));
    await stream.submit(human(draft()), { forkFrom: first.parent_checkpoint.checkpoint_id });
  };
  const rows = stream.messages.map((message) => row(message, () => edit(message)));
  return page(stream, rows, () => stream.submit(human(draft())), stream.respond);
}

const chat = query.get("hook") === "classic" ? ClassicChat : ProtocolChat;
createRoot(document.querySelector("div")).render(createElement(chat));
