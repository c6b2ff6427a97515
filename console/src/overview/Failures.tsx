import { useQuery } from "@tanstack/react-query";
import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";

import { path, post } from "../api/client";
import { LIST_MS, useChange } from "../api/queries";
import type { Job, RunPage } from "../api/types";
import { namespaceLink } from "../memory/items";
import { link } from "../shell/route";
import { count, excerpt } from "../ui/format";
import { Ago, Problem } from "../ui/parts";

function Failures({
  title,
  error,
  none,
  rows,
}: {
  title: string;
  error: Error | null;
  none: string;
  rows?: ReactNode[];
}) {
  return (
    <section className="stack" aria-label={title}>
      <h2>{title}</h2>
      <Problem error={error} />
      <div className="card rows">
        {rows}
        {rows?.length === 0 && <p className="failure muted">{none}</p>}
      </div>
    </section>
  );
}

function FailedJob({ job }: { job: Job }) {
  const retry = useChange(() => post(path`/respool/jobs/${job.job_id}/retry`, { wait: false }));
  return (
    <div className="failure">
      <div className="stack tight grow">
        <span className="line wrap">
          <a href={namespaceLink(job.namespace)}>{job.namespace.join(" / ")}</a>
          {job.thread_id && (
            <span className="muted">
              from <a href={link("threads", job.thread_id)}>{job.thread_id}</a>
            </span>
          )}
          <small>
            {count(job.attempts, "attempt")} · <Ago time={job.updated_at} />
          </small>
        </span>
        <span className="bad-text">{excerpt(job.error?.message ?? "")}</span>
        <Problem error={retry.error} />
      </div>
      <button disabled={retry.isPending} onClick={() => retry.mutate()}>
        <RotateCcw />
        Retry
      </button>
    </div>
  );
}

export function FailedJobs() {
  const { data, error } = useQuery({
    queryKey: ["failed jobs"],
    queryFn: () => post<{ jobs: Job[] }>("/respool/jobs/search", { status: "failed", limit: 50 }),
    refetchInterval: LIST_MS,
  });
  return (
    <Failures
      title="Failed jobs"
      error={error}
      none="None. A job that fails to update memory waits here for a retry."
      rows={data?.jobs.map((job) => (
        <FailedJob key={job.job_id} job={job} />
      ))}
    />
  );
}

export function FailedRuns() {
  const { data, error } = useQuery({
    queryKey: ["failed runs"],
    queryFn: () => post<RunPage>("/respool/runs/search", { status: "error" }),
    refetchInterval: LIST_MS,
  });
  const rows = data?.runs.map((run) => (
    <div key={run.run_id} className="failure">
      <div className="stack tight grow">
        <span className="line wrap">
          <a href={link("threads", run.thread_id, { run: run.run_id })}>{run.thread_id}</a>
          <small>
            {run.graph_id} · <Ago time={run.created_at} />
          </small>
        </span>
        <span className="bad-text">{excerpt(run.error?.message ?? "")}</span>
      </div>
    </div>
  ));
  return <Failures title="Latest failed runs" error={error} none="None." rows={rows} />;
}
