// Every method of the official JavaScript SDK that does not stream.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Client } from "@langchain/langgraph-sdk";

const client = new Client({ apiUrl: process.env.RESPOOL_URL, apiKey: null, callerOptions: { maxRetries: 0 } });

// A method that a later release adds fails the last check until it is tested.
const streaming = ["stream", "joinStream", "constructor"];
const untested = new Set();
for (const part of ["assistants", "threads", "runs", "crons", "store"]) {
  const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(client[part]));
  for (const name of methods.filter((method) => !streaming.includes(method))) {
    const original = client[part][name].bind(client[part]);
    untested.add(`${part}.${name}`);
    client[part][name] = (...args) => {
      untested.delete(`${part}.${name}`);
      return original(...args);
    };
  }
}
after(() => assert.deepEqual([...untested], []));

const { assistants, threads, runs, crons, store } = client;
const saying = (content) => ({ input: { messages: [{ role: "user", content }] } });
const texts = (values) => values.messages.map((message) => message.content);
const each = (objects, key) => objects.map((object) => object[key]);
const newThread = async (options) => (await threads.create(options)).thread_id;
const missing = { status: 404 };

test("assistants have versions", async () => {
  const made = await assistants.create({ graphId: "echo", name: "Polite", metadata: { team: "js" } });
  const id = made.assistant_id;
  assert.deepEqual(await assistants.get(id), made);
  assert.equal((await assistants.update(id, { context: { tone: "dry" } })).version, 2);
  assert.deepEqual(each(await assistants.getVersions(id), "version"), [2, 1]);
  assert.deepEqual((await assistants.setLatest(id, 1)).context, {});
  assert.equal(await assistants.count({ metadata: { team: "js" } }), 1);
  const page = await assistants.search({ graphId: "echo", limit: 1, includePagination: true });
  assert.deepEqual([each(page.assistants, "name"), page.next], [["Polite"], "1"]);

  const thread = await newThread();
  await runs.wait(thread, id, saying("Hello"));
  await assistants.delete(id, { deleteThreads: true });
  await assert.rejects(assistants.get(id), missing);
  await assert.rejects(threads.get(thread), missing);
});

test("graphs are described", async () => {
  assert.ok(each((await assistants.getGraph("order", { xray: true })).nodes, "id").includes("review:ask"));
  assert.equal((await assistants.getSchemas("echo")).state_schema.properties.messages.type, "array");
  assert.deepEqual(Object.keys(await assistants.getSubgraphs("order", { recurse: true })), ["review"]);
  assert.equal((await assistants.getSubgraphs("order", { namespace: "review" })).review.graph_id, "approval");
});

test("threads are changed, found, copied and pruned", async () => {
  const supersteps = [{ updates: [{ values: { stage: "closed", steps: ["imported"] }, asNode: "close" }] }];
  const thread = await newThread({ graphId: "order", metadata: { shop: "js" }, supersteps, ttl: 60 });
  assert.equal((await threads.get(thread, { include: ["ttl"] })).ttl.ttl_minutes, 60);
  await threads.update(thread, { metadata: { a: 1 }, returnMinimal: true });
  await threads.patchState(thread, { b: 2 });
  assert.deepEqual((await threads.update(thread, {})).metadata, { graph_id: "order", shop: "js", a: 1, b: 2 });

  const { checkpoint } = await threads.updateState(thread, { values: { steps: ["edited"] }, asNode: "close" });
  for (const at of [undefined, checkpoint, checkpoint.checkpoint_id]) {
    const state = await threads.getState(thread, at, { select: ["values.steps", "next"] });
    assert.deepEqual(state, { values: { steps: ["imported", "edited"] }, next: [] });
  }
  const query = { metadata: { shop: "js" }, values: { stage: "closed" } };
  const found = await threads.search({ ...query, select: ["thread_id"], extract: { last: "values.steps[-1]" } });
  assert.deepEqual(found, [{ thread_id: thread, extracted: { last: "edited" } }]);

  const copy = (await threads.copy(thread)).thread_id;
  assert.equal(await threads.count(query), 2);
  assert.deepEqual(await threads.prune([thread], { strategy: "keep_latest" }), { pruned_count: 1 });
  assert.equal((await threads.getHistory(thread)).length, 1);
  assert.equal((await threads.getHistory(copy)).length, 2);
  await threads.delete(thread);
  assert.deepEqual(await threads.prune([thread, copy]), { pruned_count: 1 });
  assert.equal(await threads.count(query), 0);
});

test("runs wait, go on in the background, and are cancelled and deleted", async () => {
  const thread = await newThread();
  assert.deepEqual(texts(await runs.wait(null, "echo", saying("alone"))), ["alone", "alone"]);
  const first = (await runs.create(thread, "echo", saying("one"))).run_id;
  assert.deepEqual(texts(await runs.join(thread, first)), ["one", "one"]);

  const delayed = async () => (await runs.create(thread, "echo", { ...saying("x"), afterSeconds: 600 })).run_id;
  const [taken, other] = [await delayed(), await delayed()];
  await assert.rejects(runs.create(thread, "echo", { multitaskStrategy: "reject" }), { status: 409 });
  await runs.cancel(thread, taken, true, "interrupt", { reason: "taken" });
  assert.match((await runs.get(thread, taken)).cancel_reason, /^taken:/);
  await runs.cancelMany({ threadId: thread, runIds: [other], action: "rollback" });
  await runs.delete(thread, first);
  assert.deepEqual(await runs.list(thread, { select: ["run_id", "status"] }), [
    { run_id: taken, status: "interrupted" },
  ]);

  const [paused] = await runs.createBatch([{ assistantId: "echo", ...saying("held"), interruptBefore: "*" }]);
  assert.deepEqual(texts(await runs.join(paused.thread_id, paused.run_id)), ["held"]);
});

test("crons are kept", async () => {
  const thread = await newThread();
  const alone = await crons.create("echo", { schedule: "0 9 * * 1", timezone: "Asia/Tokyo", ...saying("a") });
  assert.match(alone.next_run_date, /T00:00:00/);
  const bound = await crons.createForThread(thread, "echo", { schedule: "0 0 1 1 *", ...saying("b") });
  assert.equal((await crons.update(bound.cron_id, { enabled: false })).next_run_date, null);
  assert.deepEqual(each(await crons.search({ enabled: true }), "cron_id"), [alone.cron_id]);
  await crons.delete(alone.cron_id);
  assert.deepEqual([await crons.count(), await crons.count({ threadId: thread })], [1, 1]);
});

test("the store is served", async () => {
  await store.putItem(["js", "ada"], "seat", { text: "window" });
  assert.deepEqual((await store.getItem(["js", "ada"], "seat")).value, { text: "window" });
  assert.deepEqual(each((await store.searchItems(["js"], { query: "window" })).items, "key"), ["seat"]);
  assert.deepEqual((await store.listNamespaces({ prefix: ["js"] })).namespaces, [["js", "ada"]]);
  await store.deleteItem(["js", "ada"], "seat");
  assert.equal(await store.getItem(["js", "ada"], "seat"), null);
});
