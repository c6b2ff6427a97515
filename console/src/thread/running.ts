import { path, post } from "../api/client";
import type { Outline } from "../api/types";
import { setParams } from "../shell/route";

/** The page then follows the thread's newest checkpoint. */
export const showLatest = () => setParams({ at: null, tip: null, run: null, message: null, from: null });

/** Starts a run in the background, as the thread's own user and assistant. */
export async function startRun(id: string, outline: Outline, request: object) {
  await post(path`/threads/${id}/runs`, {
    assistant_id: outline.assistant_id ?? outline.graph_id,
    config: { configurable: { user_id: outline.user_id ?? undefined } },
    stream_mode: ["messages-tuple", "updates"],
    ...request,
  });
  showLatest();
}
