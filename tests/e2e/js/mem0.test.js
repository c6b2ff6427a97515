// Mem0's npm client against a running server. test_mem0_clients.py starts that, and runs this.
import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";

import { MemoryClient } from "mem0ai";

const client = new MemoryClient({ apiKey: process.env.MEM0_API_KEY, host: process.env.RESPOOL_URL });
const filters = { user_id: "ada" };

async function note(text, options = {}) {
  const added = await client.add([{ role: "user", content: text }], { userId: "ada", infer: false, ...options });
  return added.results[0].id;
}

async function listed(options = {}) {
  const page = await client.getAll({ filters: { user_id: "*" }, ...options });
  return page.results.map((found) => found.memory).sort();
}

beforeEach(() => client.deleteAll({ userId: "*" }));

test("the life of a memory", async () => {
  const added = await client.add("I keep bees", { userId: "ada", runId: "r1", metadata: { came_from: "chat" } });
  assert.equal(added.status, "SUCCEEDED");
  const [hit] = (await client.search("bees", { filters, topK: 1 })).results;
  assert.deepEqual(
    [hit.memory, hit.userId, hit.runId, hit.sessionId, hit.metadata],
    ["Keeps bees", "ada", "r1", "r1", { came_from: "chat" }],
  );
  await client.update(hit.id, { text: "Keeps wasps", expirationDate: "2999-01-01" });
  assert.equal((await client.get(hit.id)).expirationDate, "2999-01-01");
  await client.delete(hit.id, { deleteLinked: true });
  const history = await client.history(hit.id);
  assert.deepEqual(
    history.map((row) => row.newMemory),
    ["Keeps bees", "Keeps wasps", null],
  );
  await assert.rejects(client.get(hit.id), { name: "MemoryNotFoundError" });
});

test("batches and pages", async () => {
  const [tea, jam] = [await note("tea"), await note("jam")];
  await client.batchUpdate([{ memoryId: tea, text: "green tea" }]);
  assert.deepEqual(await listed({ page: 2, pageSize: 1 }), ["jam"]);
  assert.deepEqual(await listed(), ["green tea", "jam"]);
  await client.batchDelete([tea, jam]);
  assert.deepEqual(await listed(), []);
});

test("entities", async () => {
  await note("one", { agentId: "tutor" });
  await note("two", { userId: "b/ob" });
  await note("three", { userId: "cy" });
  const page = await client.users({ page: 2, pageSize: 3 });
  assert.deepEqual([page.totalUsers, page.results.map((entity) => entity.name)], [3, ["tutor"]]);
  await client.deleteUsers({ userId: "b/ob" });
  await client.deleteUser({ entity_id: "cy" });
  assert.deepEqual(await listed(), ["one"]);
  await client.deleteUsers();
  assert.deepEqual(await listed(), []);
});

test("a filter that arrives mangled is refused", async () => {
  await note("kept");
  for (const call of [
    () => client.deleteAll(),
    () => client.deleteAll({ filters }),
    () => client.deleteAll({ userId: "ada", metadata: { a: 1 } }),
    () => client.delete("."),
    () => client.getAll({ filters: { userId: "ada" } }),
  ]) {
    await assert.rejects(call, { name: "ValidationError" });
  }
  await assert.rejects(client.search("kept", { filters: { userId: "ada" } }), /did you mean .*user_id/);
  await assert.rejects(client.delete(""), { name: "MemoryNotFoundError" });
  assert.deepEqual(await listed(), ["kept"]);
});

test("what is left out says so", async () => {
  for (const call of [
    () => client.feedback({ memoryId: "id", feedback: "POSITIVE" }),
    () => client.getWebhooks({ projectId: "default" }),
    () => client.createMemoryExport({ schema: {}, filters }),
    () => client.getProfileSettings(),
  ]) {
    await assert.rejects(call, /is not supported/);
  }
});

test("a project's instructions", async () => {
  await client.updateProject({ customInstructions: "Only hobbies." });
  const project = await client.getProject({ fields: ["customInstructions"] });
  assert.equal(project.customInstructions, "Only hobbies.");
  await client.add("I keep bees", { userId: "ada" });
});
