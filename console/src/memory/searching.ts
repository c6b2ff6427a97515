import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { post } from "../api/client";
import type { Item } from "../api/types";
import { useSettled } from "../ui/settled";
import { nameOf } from "./items";
import type { Revision } from "./timeline";

const RANKED = 20;

const lowered = new WeakMap<Revision, string>();

function holds(item: Revision, text: string) {
  // A fact's other members are bookkeeping, but for its relations.
  const { text: said, relations, categories } = item.value ?? {};
  if (!lowered.has(item))
    lowered.set(
      item,
      JSON.stringify(said ? [said, relations, categories] : [item.key, item.value]).toLowerCase(),
    );
  return lowered.get(item)?.includes(text);
}

/** The items that hold `text`, at once, and after them those that the server's search ranks highest. */
export function useMatches(namespaces: string[][], standing: Revision[], text: string, asOf: string | null) {
  const [query, time] = [useSettled(text), useSettled(asOf)];
  async function search() {
    const one = (prefix: string[]) =>
      post<{ items: Item[] }>("/store/items/search", {
        namespace_prefix: prefix,
        query,
        as_of: time,
        limit: RANKED,
        refresh_ttl: false,
      });
    const items = (await Promise.all(namespaces.map(one))).flatMap((page) => page.items);
    return items
      .filter(({ score }) => score)
      .sort((a, b) => (b.score ?? 0) - (a.score ?? 0))
      .map(nameOf);
  }
  const ranked = useQuery({
    queryKey: ["search", namespaces, query, time],
    queryFn: search,
    enabled: query !== "",
  }).data;
  return useMemo(() => {
    if (!text) return standing;
    const wanted = JSON.stringify(text).slice(1, -1).toLowerCase();
    const ranks = new Map(query === text ? ranked?.map((name, rank) => [name, rank]) : []);
    const near = standing
      .filter(({ name }) => ranks.has(name))
      .sort((a, b) => (ranks.get(a.name) ?? 0) - (ranks.get(b.name) ?? 0));
    return [...new Set([...standing.filter((item) => holds(item, wanted)), ...near])];
  }, [standing, text, query, ranked]);
}
