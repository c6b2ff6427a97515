// A fact is an item in a namespace of its owner's. All else in the store is a document.
import { call, path, post } from "../api/client";
import { asText, isObject, listIn } from "../api/json";
import type { Item } from "../api/types";
import { link } from "../shell/route";
import type { Arrow } from "../ui/Diagram";
import { excerpt } from "../ui/format";

type Place = Pick<Item, "namespace" | "key">;

export const FACTS = "_facts";

export const isFact = ({ namespace }: Place) => namespace[0] === FACTS;

/** Tells items apart across namespaces. */
export const nameOf = ({ namespace, key }: Place) => JSON.stringify([...namespace, key]);

/** The user whose facts a namespace holds, if it does. */
export const factsUserOf = ([first, kind, owner]: string[]) =>
  first === FACTS && kind === "user" ? owner : undefined;

export async function listNamespaces(prefix: string[], limit: number, offset = 0) {
  return (await post<{ namespaces: string[][] }>("/store/namespaces", { prefix, limit, offset })).namespaces;
}

export function namespaceLink(namespace: string[], params = {}) {
  const user = factsUserOf(namespace);
  return user ? link("memory", user, params) : link("namespace", JSON.stringify(namespace), params);
}

export const itemLink = (item: Place) => namespaceLink(item.namespace, { item: nameOf(item) });

export function summaryOf({ key, value }: Item) {
  if (typeof value?.text === "string") return excerpt(value.text);
  const members = Object.entries(value ?? {}).map(
    ([name, member]) => `${name}: ${listIn(member).map(asText).join(", ") || asText(member)}`,
  );
  return excerpt(members.join(" · ") || key);
}

export function relationsOf(item: Item): Arrow[] {
  const relations = isFact(item) ? listIn(item.value?.relations).filter(isObject) : [];
  return relations.map(({ source, relationship, target }) => ({
    source: asText(source),
    target: asText(target),
    label: asText(relationship).replaceAll("_", " "),
  }));
}

/** Refused if the fact has changed since it was read. */
export const rewriteFact = (fact: Item, text: string) =>
  call("PUT", path`/v1/memories/${fact.key}/`, { text, if_version: fact.version });

/** Refused if the item has changed since it was read. */
export const rewriteDocument = ({ namespace, key, version }: Item, value: unknown) =>
  post("/respool/store/edit", { namespace, key, value, if_version: version });

export function remove(item: Item) {
  const { namespace, key, version } = item;
  return isFact(item)
    ? call("DELETE", path`/v1/memories/${key}/?if_version=${version}`)
    : post("/respool/store/batch", { operations: [{ op: "delete", namespace, key, if_version: version }] });
}

export const undo = ({ namespace, version }: Item) => post("/respool/store/undo", { namespace, version });
