// Where the console is. All of it is in the address's fragment, so that any view can be linked to.
import { useSyncExternalStore } from "react";

type Params = Record<string, string | number | null | undefined>;

export interface Route {
  page: string;
  id: string;
  params: URLSearchParams;
}

// Browsers refuse a page that rewrites its address at every frame, as scrubbing would.
const ADDRESS_PAUSE_MS = 350;

const listeners = new Set<() => void>();
let route = parse(location.hash);
let pause: number | undefined;

function parse(hash: string): Route {
  const [, page, id, query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(hash) ?? [];
  // Unlike decodeURIComponent, this does not throw at a link that was cut short.
  const decoded = new URLSearchParams(`id=${(id ?? "").replace(/[+&]/g, encodeURIComponent)}`).get("id");
  return { page: page || "threads", id: decoded ?? "", params: new URLSearchParams(query) };
}

function show(hash: string) {
  route = parse(hash);
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

function writeAddress() {
  const hash = link(route.page, route.id, Object.fromEntries(route.params));
  pause = hash === location.hash ? undefined : setTimeout(writeAddress, ADDRESS_PAUSE_MS);
  if (pause) history.replaceState(null, "", hash);
}

// Not `location`, which a pending write may have changed back by now.
addEventListener("hashchange", ({ newURL }) => show(new URL(newURL).hash));

export const useRoute = () => useSyncExternalStore(subscribe, () => route);

export function link(page: string, id = "", params: Params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value || value === 0) query.set(name, String(value));
  }
  return `#/${page}${id && "/"}${encodeURIComponent(id)}${query.size ? "?" : ""}${query.toString()}`;
}

export function go(hash: string) {
  location.hash = hash;
}

/** Changes the view without adding to the browser's history. An empty value removes its parameter. */
export function setParams(changes: Params) {
  show(link(route.page, route.id, { ...Object.fromEntries(route.params), ...changes }));
  if (!pause) writeAddress();
}
