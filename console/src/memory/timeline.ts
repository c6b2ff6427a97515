// Every change of some namespaces, held in the page, so that moving in time asks the server nothing.
import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { post } from "../api/client";
import { LIST_MS } from "../api/queries";
import type { Item } from "../api/types";
import { nameOf } from "./items";

export interface Revision extends Item {
  name: string;
  /** Its place in the timeline. */
  index: number;
  previous?: Revision;
  next?: Revision;
}

export interface Timeline {
  /** Oldest first. */
  revisions: Revision[];
  /** The last revision of each item. */
  latest: Map<string, Revision>;
  /** Whether older changes were left out. */
  isCut: boolean;
}

const PAGE = 1000;
export const MOST_CHANGES = 50_000;

async function pageOf(namespace: string[], limit: number, before?: number) {
  return (await post<{ items: Item[] }>("/respool/store/timeline", { namespace, limit, before })).items;
}

/** Oldest first. Versions are counted from 1, so all pages can be asked for at once. */
async function changesOf(namespace: string[], newest: number) {
  const ends = Array.from(
    { length: Math.ceil(Math.min(newest, MOST_CHANGES) / PAGE) },
    (_, page) => newest + 1 - page * PAGE,
  );
  // A page reaches into the next if some of its own have expired.
  const pages = ends.map(async (end) =>
    (await pageOf(namespace, PAGE, end)).filter(({ version }) => version >= end - PAGE),
  );
  return (await Promise.all(pages)).flat().reverse();
}

async function timelineOf(namespaces: string[][], versions: number[]): Promise<Timeline> {
  const changes = await Promise.all(
    namespaces.map((namespace, index) => changesOf(namespace, versions[index] ?? 0)),
  );
  const inOrder = changes
    .flat()
    .sort((a, b) => (a.updated_at < b.updated_at ? -1 : Number(a.updated_at > b.updated_at)));
  const latest = new Map<string, Revision>();
  const revisions = inOrder.map((item, index) => {
    const name = nameOf(item);
    const revision: Revision = Object.assign(item, { name, index, previous: latest.get(name) });
    if (revision.previous) revision.previous.next = revision;
    latest.set(name, revision);
    return revision;
  });
  return { revisions, latest, isCut: versions.some((version) => version > MOST_CHANGES) };
}

/** Read again whenever one of the namespaces has a new version. */
export function useTimeline(namespaces: string[][]) {
  const newest = async (namespace: string[]) => (await pageOf(namespace, 1))[0]?.version ?? 0;
  const versions = useQuery({
    queryKey: ["versions", namespaces],
    queryFn: () => Promise.all(namespaces.map(newest)),
    refetchInterval: LIST_MS,
  });
  const timeline = useQuery({
    queryKey: ["timeline", namespaces, versions.data],
    queryFn: () => timelineOf(namespaces, versions.data ?? []),
    enabled: versions.data !== undefined,
    placeholderData: keepPreviousData,
    staleTime: "static",
    gcTime: 0,
  });
  return { timeline: timeline.data, error: versions.error ?? timeline.error };
}

/** The items that stood just after the change at `at`, the last changed first. */
export function standingAt({ revisions }: Timeline, at: number) {
  return revisions
    .filter(({ index, value, next }) => value && index <= at && (!next || next.index > at))
    .reverse();
}

export function verbOf({ value, previous }: Revision) {
  if (!value) return "Deleted";
  return previous?.value ? "Changed" : "Added";
}
