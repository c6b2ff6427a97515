// A thread is found by its status in the index of threads, and by all else through the runs on it.
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";

import { post } from "../api/client";
import { LIST_MS } from "../api/queries";
import { THREAD_MEMBERS, type Run, type RunPage, type Thread } from "../api/types";

export interface Match {
  thread: Thread;
  /** The newest that fits the filters. */
  run?: Run;
}

interface Page {
  matches: Match[];
  next: string | null;
}

const PAGE_THREADS = 25;
const PAGE_RUNS = 100;

export const searchThreads = (query: object) =>
  post<Thread[]>("/threads/search", { select: THREAD_MEMBERS, ...query });

async function latestThreads(status: string | null, next: string): Promise<Page> {
  const offset = Number(next);
  const threads = await searchThreads({ status, sort_by: "updated_at", offset, limit: PAGE_THREADS });
  return {
    matches: threads.map((thread) => ({ thread })),
    next: threads.length === PAGE_THREADS ? String(offset + PAGE_THREADS) : null,
  };
}

function timeIn(filters: URLSearchParams, name: string) {
  const text = filters.get(name);
  if (!text) return null;
  // Date alone finds a day in almost any text that holds a number.
  const time = new Date(/^\d{4}-\d\d-\d\d/.test(text) ? text : NaN);
  if (!isNaN(time.getTime())) return time.toISOString();
  throw new Error(`The link's "${name}" must be a time such as 2027-01-02T12:00, not "${text}".`);
}

async function threadsOfRuns(filters: URLSearchParams, cursor: string): Promise<Page> {
  const text = filters.get("text");
  const page = await post<RunPage>("/respool/runs/search", {
    text,
    user_id: filters.get("user"),
    error: filters.get("error"),
    since: timeIn(filters, "since"),
    until: timeIn(filters, "until"),
    cursor,
    limit: PAGE_RUNS,
  });
  const runs = new Map<string, Run | undefined>();
  const mayBeId = [...filters.keys()].every((name) => name === "text" || name === "status");
  if (text && !cursor && mayBeId) runs.set(text.trim(), undefined);
  for (const run of page.runs) runs.set(run.thread_id, runs.get(run.thread_id) ?? run);
  const query = {
    ids: [...runs.keys()],
    status: filters.get("status"),
    sort_by: "updated_at",
    limit: runs.size,
  };
  const threads = runs.size > 0 ? await searchThreads(query) : [];
  return {
    matches: threads.map((thread) => ({ thread, run: runs.get(thread.thread_id) })),
    next: page.cursor,
  };
}

function withoutRepeats({ pages }: { pages: Page[] }) {
  const seen = new Set<string>();
  return pages
    .flatMap((page) => page.matches)
    .filter(({ thread }) => !seen.has(thread.thread_id) && seen.add(thread.thread_id));
}

export function useFoundThreads(query: string) {
  const filters = new URLSearchParams(query);
  const needsRuns = [...filters.keys()].some((name) => name !== "status");
  return useInfiniteQuery({
    queryKey: ["threads", query],
    queryFn: ({ pageParam }) =>
      needsRuns ? threadsOfRuns(filters, pageParam) : latestThreads(filters.get("status"), pageParam),
    initialPageParam: "",
    getNextPageParam: (page) => page.next,
    select: withoutRepeats,
    placeholderData: keepPreviousData,
    // A search by text reads the threads themselves, which is too much work to repeat unasked.
    refetchInterval: filters.has("text") ? false : LIST_MS,
  });
}
