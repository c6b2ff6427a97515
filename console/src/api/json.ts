export type JsonObject = Record<string, unknown>;

// In every current browser, but not yet in TypeScript's own declarations.
const exact = JSON as unknown as {
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown;
};

/** Keeps every digit of a long integer, so that showing it or saving an edit does not round it. */
export function parseJson(text: string): unknown {
  if (!/(^|[:,[\s])-?\d{16}/.test(text)) return JSON.parse(text);
  return exact.parse(text, (_key, value, { source }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? exact.rawJSON(source) : value,
  );
}

/** Whether it is an object or a list. */
export function hasMembers(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !exact.isRawJSON(value);
}

export function isObject(value: unknown): value is JsonObject {
  return hasMembers(value) && !Array.isArray(value);
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Text as it is, and anything else as JSON. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}
