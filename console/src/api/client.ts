// The one place that talks to the server. Paths are relative, so a proxy may put the console under a prefix.
import { createParser } from "eventsource-parser";

import { asText, isObject, parseJson } from "./json";

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number) =>
  error instanceof ApiError && error.status === status;

export interface Session {
  key: string;
  space: string;
  user: string;
}

/** It lasts as long as the tab, and is never put in a URL or a cookie. */
export function readSession(): Session {
  const stored = (name: string) => sessionStorage.getItem(name) ?? "";
  return { key: stored("key"), space: stored("space"), user: stored("user") };
}

export function writeSession(session: Session) {
  for (const name of ["key", "space", "user"] as const) sessionStorage.setItem(name, session[name]);
}

function headers(): Record<string, string> {
  // A header holds bytes, and fetch takes one character for each.
  const bytes = (text: string) => String.fromCharCode(...new TextEncoder().encode(text));
  const { key, space, user } = readSession();
  return {
    "content-type": "application/json",
    ...(key && { authorization: `Bearer ${bytes(key)}` }),
    ...(space && { "x-respool-space": bytes(space) }),
    ...(user && { "x-respool-user": bytes(user) }),
  };
}

export async function send(method: string, target: string, body?: unknown, signal?: AbortSignal) {
  const response = await fetch(`.${target}`, {
    method,
    headers: headers(),
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError(0, "The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const refusal: unknown = await response.json().catch(() => null);
  const message = isObject(refusal) ? (refusal.message ?? refusal.detail) : null;
  throw new ApiError(response.status, asText(message ?? `The server answered ${response.status}.`));
}

export async function call<Reply>(method: string, target: string, body?: unknown): Promise<Reply> {
  const text = await (await send(method, target, body)).text();
  return parseJson(text || "null") as Reply;
}

export const get = <Reply>(target: string) => call<Reply>("GET", target);
export const post = <Reply>(target: string, body: unknown) => call<Reply>("POST", target, body);

/** Reads server-sent events to their end. EventSource could not send the key. */
export async function follow(
  target: string,
  signal: AbortSignal,
  take: (name: string, data: unknown) => void,
) {
  const { body } = await send("GET", target, undefined, signal);
  const parser = createParser({ onEvent: ({ event, data }) => take(event ?? "", parseJson(data)) });
  await body
    ?.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}

/** A template whose values are each made safe as a path segment or a query value. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}
