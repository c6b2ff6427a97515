import { QueryCache, QueryClient, useMutation, useQuery } from "@tanstack/react-query";

import { get, hasStatus } from "./client";

/** How often live views ask again, while the tab is visible. */
export const LIVE_MS = 1000;
export const LIST_MS = 3000;

export const queries: QueryClient = new QueryClient({
  // A server on this machine is there even when the browser thinks that it is offline.
  defaultOptions: {
    queries: { retry: false, gcTime: 30_000, structuralSharing: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      // A key that has been revoked leads back to the sign-in.
      if (hasStatus(error, 401) && queryKey[0] !== "info")
        void queries.invalidateQueries({ queryKey: ["info"] });
    },
  }),
});

export function useInfo() {
  return useQuery({
    queryKey: ["info"],
    queryFn: () => get<{ version: string; graphs: string[] }>("/info"),
    staleTime: 60_000,
  });
}

/** A change, after which everything on the screen is read again. */
export function useChange<Input = void, Reply = unknown>(change: (input: Input) => Promise<Reply>) {
  return useMutation({ mutationFn: change, onSettled: () => queries.invalidateQueries() });
}
