// What the thread's page reads, and when it reads it again.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { follow, get, path } from "../api/client";
import { isObject, listIn } from "../api/json";
import { LIVE_MS, queries } from "../api/queries";
import type { Inspection, Outline } from "../api/types";
import { searchThreads } from "../threads/finding";
import { textOf } from "../ui/Message";
import { treeOf } from "./tree";

/** Polled, since a thread that a Python process writes has no stream. Null if there is no such thread. */
export function useThread(id: string) {
  const read = async () => (await searchThreads({ ids: [id] }))[0] ?? null;
  return useQuery({
    queryKey: ["thread", id],
    queryFn: read,
    refetchInterval: LIVE_MS,
    structuralSharing: true,
  });
}

/** Keeps one request in flight. However fast `wanted` changes, the next request is for its latest value. */
function useLatest<Reply>(wanted: string | undefined, read: (wanted: string) => Promise<Reply>) {
  const [asked, setAsked] = useState(wanted);
  const query = useQuery({
    queryKey: ["latest", asked],
    queryFn: () => read(asked ?? ""),
    enabled: asked !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  if (asked !== wanted && !query.isFetching) setAsked(wanted);
  return query;
}

// In these two, the fragment is never sent. It makes a changed thread a new request.

export function useOutline(id: string, updatedAt: string) {
  return useLatest(path`/respool/threads/${id}/checkpoints#${updatedAt}`, async (target) => {
    const outline = await get<Outline>(target);
    return { ...outline, tree: treeOf(outline) };
  });
}

export function useInspection(
  id: string,
  updatedAt: string,
  at: string | undefined,
  from: string,
  tail: number,
) {
  return useLatest(
    at && path`/respool/threads/${id}/checkpoints/${at}?from=${from}&tail=${tail}#${updatedAt}`,
    get<Inspection>,
  );
}

/** The text of the answers that a run is writing, by message id. Each of its steps has the thread read again. */
export function useDrafts(id: string, run: string | null) {
  const [drafts, setDrafts] = useState(new Map<string, string>());
  useEffect(() => {
    if (!run) return;
    const texts = new Map<string, string>();
    const leaving = new AbortController();
    const refresh = () =>
      void queries.invalidateQueries({ queryKey: ["thread", id] }, { cancelRefetch: false });
    function take(event: string, data: unknown) {
      const [chunk] = listIn(data);
      if (event !== "messages") return refresh();
      if (!isObject(chunk) || chunk.type !== "AIMessageChunk" || typeof chunk.id !== "string") return;
      texts.set(chunk.id, (texts.get(chunk.id) ?? "") + textOf(chunk.content));
      setDrafts(new Map(texts));
    }
    const target = path`/threads/${id}/runs/${run}/stream?stream_mode=${'["messages-tuple","updates"]'}`;
    // If the stream breaks, polling still shows each step.
    follow(target, leaving.signal, take).then(refresh, refresh);
    return () => {
      leaving.abort();
      setDrafts(new Map());
    };
  }, [id, run]);
  return drafts;
}
