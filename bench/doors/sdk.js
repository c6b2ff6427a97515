// Times calls through the official JavaScript SDK, and prints each one's milliseconds and answer as JSON.

import { json } from "node:stream/consumers";

import { Client } from "@langchain/langgraph-sdk";

const { url, thread, namespace, query, limit, inputs } = await json(process.stdin);
const { threads, runs, store } = new Client({ apiUrl: url, apiKey: null, callerOptions: { maxRetries: 0 } });

async function stream(input) {
  let state;
  for await (const { event, data } of runs.stream(thread, "echo", { input })) {
    if (event === "values") state = data;
  }
  return state.messages.length;
}

const calls = {
  "get state": async () => (await threads.getState(thread)).values.messages.length,
  "history page": async () => (await threads.getHistory(thread, { limit })).length,
  "thread search": async () => (await threads.search()).map((one) => one.thread_id),
  run: async (n) => (await runs.wait(thread, "echo", { input: inputs[n] })).messages.length,
  "streamed run": (n) => stream(inputs[n]),
  "store search": async () => (await store.searchItems(namespace, { query, limit })).items.length,
  "store put": (n) => store.putItem(namespace, "0", { text: `New ${n}` }),
  "store get": async () => (await store.getItem(namespace, "0")).value.text,
};

const timings = {};
for (const [name, call] of Object.entries(calls)) {
  timings[name] = [];
  for (const number of inputs.keys()) {
    const started = performance.now();
    const answer = await call(number);
    timings[name].push([performance.now() - started, answer]);
  }
}
console.log(JSON.stringify(timings));
