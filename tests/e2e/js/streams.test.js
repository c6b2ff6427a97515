// The official JavaScript SDK over both stream protocols. The model answers "Noted: TEXT", slowly.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";

import { Client } from "@langchain/langgraph-sdk";
import WebSocket from "ws";

const server = new URL(process.env.RESPOOL_URL);
const saying = (content) => ({ messages: [{ type: "human", content }] });
const texts = (values) => values.messages.map((message) => message.content);
const AFTER_TWO = {
  reject: (first) => [first, `Noted: ${first}`],
  enqueue: (first) => [first, `Noted: ${first}`, "two", "Noted: two"],
  interrupt: (first) => [first, "two", "Noted: two"],
  rollback: () => ["two", "Noted: two"],
};

// The model stops before it says such a word, until that is released. So no run ends before its test is ready.
let halts = 0;
const newHalt = () => `halt${++halts}`;
const release = (halt) => fetch(`${process.env.RELEASE_URL}/${halt}`, { method: "POST", body: "{}" });

/** A client behind a relay whose connections the test can cut. */
async function connect(t) {
  const sockets = new Set();
  const relay = net.createServer((near) => {
    const far = net.connect(server.port, server.hostname);
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());
  t.after(() => {
    relay.close();
    cut();
  });
  return { client: new Client({ apiUrl: `http://127.0.0.1:${relay.address().port}`, apiKey: null }), cut };
}

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

const textIn = (parts) => parts.map((part) => (part.event === "messages" ? part.data[0].content : "")).join("");
const chat = (client, thread, text, options) =>
  client.runs.stream(thread, "chatbot", { input: saying(text), streamMode: "messages-tuple", ifNotExists: "create", ...options });

test("a run stream reconnects by itself, and can be joined again", async (t) => {
  const { client, cut } = await connect(t);
  const thread = randomUUID();
  const parts = [];
  let run;
  let reconnects = 0;
  const options = { onRunCreated: (created) => (run = created.run_id), reconnectDelayMs: () => (reconnects++, 1) };
  const halt = newHalt();
  const text = `a b c ${halt} d e`;
  for await (const part of chat(client, thread, text, options)) {
    if (parts.push(part) !== 3) continue;
    cut();
    await release(halt);
  }
  assert.deepEqual([textIn(parts), reconnects > 0], [`Noted: ${text}`, true]);
  assert.deepEqual(await all(client.runs.joinStream(thread, run, { lastEventId: parts[4].id })), parts.slice(5));

  const ofThread = [];
  for await (const part of client.threads.joinStream(thread, { lastEventId: "-1", streamMode: ["run_modes"] })) {
    ofThread.push(part);
    if (part.data.status === "run_done") break;
  }
  assert.equal(textIn(ofThread), textIn(parts));
});

test("tools and subgraphs have modes of their own", async (t) => {
  const { client } = await connect(t);
  const modes = async (graph, text, streamMode) =>
    (await all(client.runs.stream(null, graph, { input: saying(text), streamMode }))).flatMap((part) => part.data.event ?? []);
  assert.deepEqual(await modes("search_agent", "search", "tools"), ["on_tool_start", "on_tool_end"]);
  assert.deepEqual(await modes("lobby", "hi", "lifecycle"), ["started", "completed"]);
});

for (const [multitaskStrategy, expected] of Object.entries(AFTER_TWO)) {
  test(`a second stream under ${multitaskStrategy}`, async (t) => {
    const { client } = await connect(t);
    const thread = randomUUID();
    const halt = newHalt();
    const text = `a b ${halt}`;
    const first = chat(client, thread, text);
    await first.next();
    const second = chat(client, thread, "two", { multitaskStrategy });
    if (multitaskStrategy === "reject") await assert.rejects(second.next(), { status: 409 });
    else await second.next();
    await release(halt);
    assert.equal(textIn(await all(second)), multitaskStrategy === "reject" ? "" : "Noted: two");
    assert.ok(`Noted: ${text}`.startsWith(textIn(await all(first))));
    assert.deepEqual(texts((await client.threads.getState(thread)).values), expected(text));
  });
}

for (const transport of ["sse", "websocket"]) {
  async function session(t, assistantId) {
    const { client, cut } = await connect(t);
    const webSocketFactory = (url) => new WebSocket(url);
    const thread = client.threads.stream({ assistantId, transport, webSocketFactory, reconnectDelayMs: () => 1 });
    t.after(() => thread.close());
    return { client, thread, cut };
  }

  test(`${transport}: a message survives a cut`, async (t) => {
    const { thread, cut } = await session(t, "chatbot");
    const [untilCut, untilReconnected] = [newHalt(), newHalt()];
    const text = `a b ${untilCut} ${untilReconnected} c`;
    await thread.run.start({ input: saying(text) });
    const pieces = [];
    for await (const message of thread.messages) {
      for await (const piece of message.text) {
        if (pieces.push(piece) === 2) {
          cut();
          await release(untilCut);
        }
        if (piece.includes(untilCut)) await release(untilReconnected);
      }
    }
    assert.equal(pieces.join(""), `Noted: ${text}`);
    assert.deepEqual(texts(await thread.output), [text, `Noted: ${text}`]);
  });

  test(`${transport}: a run that ends at once is heard`, async (t) => {
    const { thread } = await session(t, "echo");
    await thread.run.start({ input: saying("hi") });
    assert.deepEqual(texts(await thread.output), ["hi", "hi"]);
  });

  test(`${transport}: tool calls are assembled`, async (t) => {
    const { thread } = await session(t, "search_agent");
    // The SDK ends a channel that is asked for after the start, if it hears of the run's end before that opens.
    const heard = Promise.all([all(thread.toolCalls), all(thread.messages)]);
    await thread.run.start({ input: saying("search") });
    const [[call], [message]] = await heard;
    assert.deepEqual([call.name, call.input], ["web_search", { query: "tides" }]);
    assert.match(JSON.stringify(await call.output), /A page about tides/);
    assert.deepEqual((await message.toolCalls)[0].args, { query: "tides" });
  });

  test(`${transport}: a question in a subgraph is answered`, async (t) => {
    const { client, thread } = await session(t, "lobby");
    await thread.run.start({ input: saying("book it") });
    await thread.output;
    const [{ interruptId, namespace, payload }] = thread.interrupts;
    assert.equal(payload, "Shall I?");
    assert.deepEqual((await thread.agent.getTree()).tree.children[0].namespace, namespace);
    await thread.input.respond({ namespace, interrupt_id: interruptId, response: "yes" });
    const [run] = await client.runs.list(thread.threadId);
    await client.runs.join(thread.threadId, run.run_id);
    assert.deepEqual(texts((await thread.state.get({ namespace: [] })).values), ["book it", "Noted: book it", "Goodbye."]);
  });

  for (const [multitaskStrategy, expected] of Object.entries(AFTER_TWO)) {
    test(`${transport}: a second run under ${multitaskStrategy}`, async (t) => {
      const { client, thread } = await session(t, "chatbot");
      const halt = newHalt();
      const text = `a b ${halt}`;
      let run = await thread.run.start({ input: saying(text) });
      const second = thread.run.start({ input: saying("two"), multitaskStrategy });
      if (multitaskStrategy === "reject") await assert.rejects(second, /in progress/);
      else run = await second;
      await release(halt);
      assert.deepEqual(texts(await client.runs.join(thread.threadId, run.run_id)), expected(text));
    });
  }
}
