import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { post } from "../api/client";
import type { RunPage } from "../api/types";
import { link } from "../shell/route";
import { excerpt } from "../ui/format";
import { textOf } from "../ui/Message";
import { Ago, Status } from "../ui/parts";
import type { Match } from "./finding";

interface Excerpts {
  extracted: Record<"first" | "last" | "tool", unknown>;
}

/** Read again only when the thread has changed. */
function usePreview(id: string, updatedAt: string) {
  const extract = {
    first: "values.messages[0].content",
    last: "values.messages[-1].content",
    tool: "values.messages[-1].tool_calls[0].name",
  };
  const read = async () => {
    const [[thread], page] = await Promise.all([
      post<Excerpts[]>("/threads/search", { ids: [id], select: ["thread_id"], extract }),
      post<RunPage>("/respool/runs/search", { thread_id: id, limit: 1 }).catch(() => null), // a token may not
    ]);
    const { first, last, tool } = thread?.extracted ?? {};
    return { first: textOf(first), last: tool ? `Calls ${textOf(tool)}` : textOf(last), run: page?.runs[0] };
  };
  return useQuery({
    queryKey: ["preview", id, updatedAt],
    queryFn: read,
    staleTime: Infinity,
    placeholderData: keepPreviousData,
  }).data;
}

export function ThreadRow({ thread, run }: Match) {
  const preview = usePreview(thread.thread_id, thread.updated_at);
  const { user_id, graph_id, error } = run ?? preview?.run ?? {};
  return (
    <a className="thread-row" href={link("threads", thread.thread_id, { run: run?.run_id })}>
      <div className="summary">
        <strong className="clip">{excerpt(preview?.first || thread.thread_id)}</strong>
        <span className={`clip ${error ? "bad-text" : "muted"}`}>
          {excerpt(error?.message ?? preview?.last ?? "")}&nbsp;
        </span>
      </div>
      <div className="names">
        <code className="clip">{thread.thread_id}</code>
        <span className="muted clip">{[user_id, graph_id].filter(Boolean).join(" · ")}&nbsp;</span>
      </div>
      <Status status={thread.status} />
      <Ago time={thread.updated_at} />
    </a>
  );
}
