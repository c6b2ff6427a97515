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
const LONG = "a b c d e f g h i j k l";
const AFTER_TWO = {
  reject: [LONG, `Noted: ${LONG}`],
  enqueue: [LONG, `Noted: ${LONG}`, "two", "Noted: two"],
  interrupt: [LONG, "two", "Noted: two"],
  rollback: ["two", "Noted: two"],
};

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
  for await (const part of chat(client, thread, LONG, options)) {
    if (parts.push(part) === 3) cut();
  }
  assert.deepEqual([textIn(parts), reconnects > 0], [`Noted: ${LONG}`, true]);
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
    const first = chat(client, thread, LONG);
    await first.next();
    const second = all(chat(client, thread, "two", { multitaskStrategy }));
    if (multitaskStrategy === "reject") await assert.rejects(second, { status: 409 });
    else assert.equal(textIn(await second), "Noted: two");
    assert.ok(`Noted: ${LONG}`.startsWith(textIn(await all(first))));
    assert.deepEqual(texts((await client.threads.getState(thread)).values), expected);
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
    await thread.run.start({ input: saying(LONG) });
    const pieces = [];
    for await (const message of thread.messages) {
      for await (const piece of message.text) if (pieces.push(piece) === 2) cut();
    }
    assert.equal(pieces.join(""), `Noted: ${LONG}`);
    assert.deepEqual(texts(await thread.output), [LONG, `Noted: ${LONG}`]);
  });

  test(`${transport}: a run that ends at once is heard`, async (t) => {
    const { thread } = await session(t, "echo");
    await thread.run.start({ input: saying("hi") });
    assert.deepEqual(texts(await thread.output), ["hi", "hi"]);
  });

  test(`${transport}: tool calls are assembled`, async (t) => {
    const { thread } = await session(t, "search_agent");
    await thread.run.start({ input: saying("search") });
    const [[call], [message]] = await Promise.all([all(thread.toolCalls), all(thread.messages)]);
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
      let run = await thread.run.start({ input: saying(LONG) });
      const second = thread.run.start({ input: saying("two"), multitaskStrategy });
      if (multitaskStrategy === "reject") await assert.rejects(second, /in progress/);
      else run = await second;
      assert.deepEqual(texts(await client.runs.join(thread.threadId, run.run_id)), expected);
    });
  }
}
