// Zod schemas, each with documents that it accepts.
//
// With no argument, prints each case's documents and JSON Schemas. With "judge", reads documents by case from
// standard input and prints whether Zod accepts each.

import { readFileSync } from "node:fs";
import { z } from "zod";

const Category = z.object({
  name: z.string(),
  get children() {
    return z.array(Category).optional();
  },
});
const Money = z.strictObject({ cents: z.int(), currency: z.enum(["EUR", "CNY"]) }).meta({ id: "Money" });

const cases = {
  profile: [
    z.object({
      name: z.string().min(1).max(20).describe("What the user is called"),
      age: z.int().min(0).nullable(),
      language: z.string().default("en"),
      interests: z.array(z.string()).max(2).optional(),
    }),
    { name: "Ada", age: 36, language: "zh", interests: ["chess"] },
    { name: "Bo", age: null },
  ],
  recursive: [Category, { name: "a", children: [{ name: "b", children: [{ name: "c" }] }] }],
  shared: [
    z.object({ price: Money.describe("Before tax"), tip: Money.nullable() }),
    { price: { cents: 5, currency: "EUR" }, tip: { cents: 1, currency: "CNY" } },
  ],
  tagged: [
    z.array(
      z.discriminatedUnion("kind", [
        z.object({ kind: z.literal("cat"), lives: z.int().positive().lt(10) }),
        z.object({ kind: z.literal(["dog", "puppy"]), barks: z.boolean() }),
      ]),
    ),
    [{ kind: "cat", lives: 9 }, { kind: "puppy", barks: true }],
  ],
  unions: [
    z.object({ any: z.union([z.string().length(1), z.number(), z.array(z.null())]), one: z.xor([z.int(), z.number().min(0)]) }),
    { any: [null], one: 1.5 },
  ],
  intersection: [z.intersection(z.object({ a: z.string() }), z.object({ b: z.number() })), { a: "x", b: 1 }],
  tuples: [
    z.object({ pair: z.tuple([z.string(), z.int()]), row: z.tuple([z.boolean()], z.number()) }),
    { pair: ["a", 1], row: [true, 1, 2.5] },
  ],
  records: [
    z.object({
      scores: z.record(z.string().max(3), z.number()),
      flags: z.record(z.enum(["a", "b"]), z.boolean()),
      rest: z.object({ id: z.string() }).catchall(z.int()),
    }),
    { scores: { a: 1 }, flags: { a: true, b: false }, rest: { id: "x", n: 1 } },
  ],
  times: [
    z.object({ day: z.iso.date(), utc: z.iso.datetime(), local: z.iso.datetime({ local: true, offset: true }), alarm: z.iso.time(), lasts: z.iso.duration() }),
    { day: "2024-02-29", utc: "2024-05-31T14:30:00Z", local: "2024-05-31T14:30", alarm: "07:15", lasts: "P1DT2H" },
  ],
  contact: [
    z.object({ email: z.email(), site: z.url(), phone: z.e164(), host: z.hostname() }),
    { email: "ada@example.com", site: "https://example.com/a?b=c#d", phone: "+14155550100", host: "example.com" },
  ],
  identifiers: [
    z.object({ uuid: z.uuidv4(), guid: z.guid(), ulid: z.ulid(), nanoid: z.nanoid(), cuid: z.cuid2() }),
    { uuid: "3f2b8c1e-7a54-4d09-9c6e-1b2a3c4d5e6f", guid: "c232ab00-9414-11ec-03c8-9f6bdeced846", ulid: "01ARZ3NDEKTSV4RRFFQ69G5FAV", nanoid: "V1StGXR8_Z5jdHi6B-myT", cuid: "tz4a98xxat96iws9zmbrgj3a" },
  ],
  network: [
    z.object({ v4: z.ipv4(), v6: z.ipv6(), net: z.cidrv4(), mac: z.mac() }),
    { v4: "192.0.2.1", v6: "2001:db8::1", net: "192.0.2.0/24", mac: "00:1A:2B:3C:4D:5E" },
  ],
  texts: [
    z.object({
      file: z.string().startsWith("a.").endsWith(".txt"),
      part: z.string().includes("[1]"),
      lower: z.string().lowercase(),
      emoji: z.emoji(),
      bytes: z.base64(),
      size: z.templateLiteral([z.int(), z.enum(["px", "em"])]),
    }),
    { file: "a.b.txt", part: "x[1]y", lower: "abc", emoji: "👩‍🚀", bytes: "aGk=", size: "12px" },
  ],
  patterns: [
    z.object({
      name: z.string().regex(/^\p{Lu}\p{Letter}+$/u),
      han: z.string().regex(/^\p{Script=Han}+$/u),
      password: z.string().regex(/^(?=.*\d)(?!.*\s).{8,}$/),
      word: z.string().regex(/(?<![-.])\b\w+$/),
    }),
    { name: "Zoë", han: "汉字", password: "abcdef12", word: "a b" },
  ],
  numbers: [
    z.object({ tenth: z.number().multipleOf(0.1), small: z.int32(), open: z.number().gt(0).lt(1), count: z.uint32() }),
    { tenth: 0.3, small: -5, open: 0.5, count: 7 },
  ],
  anything: [
    z.looseObject({ data: z.json(), fixed: z.literal(7).readonly(), absent: z.never().optional() }),
    { data: { a: [1, { b: null }] }, fixed: 7, more: "x" },
  ],
};

function described([schema, ...documents]) {
  const emitted = (io) => ["draft-2020-12", "draft-7"].map((target) => z.toJSONSchema(schema, { io, target }));
  return { documents, schemas: emitted("input"), outputs: documents.map((document) => schema.parse(document)), output_schemas: emitted("output") };
}

function byCase(values, each) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, each(value, name)]));
}

function judged(documents, name) {
  return documents.map((document) => cases[name][0].safeParse(document).success);
}

const isJudging = process.argv[2] === "judge";
console.log(JSON.stringify(isJudging ? byCase(JSON.parse(readFileSync(0, "utf8")), judged) : byCase(cases, described)));
