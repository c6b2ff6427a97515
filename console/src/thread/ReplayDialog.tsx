import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { post } from "../api/client";
import { parseJson } from "../api/json";
import { useInfo } from "../api/queries";
import type { Change, Outline } from "../api/types";
import { setParams } from "../shell/route";
import { Changes } from "../ui/Changes";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { Choice, Field } from "../ui/forms";
import { Badge, Paged, Problem } from "../ui/parts";
import { useSettled } from "../ui/settled";

interface Finding {
  message: string;
  changes: Change[];
  step: number | null;
  node: string | null;
  checkpoint_id: string | null;
  checkpoint_ns: string | null;
}
interface Report {
  verdict: string;
  runs: number;
  steps: number;
  findings: Finding[];
}

function FindingView({ finding, onClose }: { finding: Finding; onClose: () => void }) {
  function show() {
    setParams({ at: finding.checkpoint_id, tip: null, run: null });
    onClose();
  }
  return (
    <section className="stack tight">
      <p>
        {finding.step !== null && (
          <b>
            Step {finding.step}
            {finding.node && `, ${finding.node}`}:{" "}
          </b>
        )}
        {finding.message}{" "}
        {finding.checkpoint_id && !finding.checkpoint_ns && (
          <button className="link" onClick={show}>
            Go there
          </button>
        )}
      </p>
      <Changes changes={finding.changes} />
    </section>
  );
}

export function ReplayDialog({
  id,
  outline,
  run,
  onClose,
}: {
  id: string;
  outline: Outline;
  run: string | null;
  onClose: () => void;
}) {
  const graphs = useInfo().data?.graphs ?? [];
  const [graph, setGraph] = useState("");
  const [onlyRun, setOnlyRun] = useState("");
  const [context, setContext] = useState("");
  const typed = useSettled(context, 500);
  const { data, error, isFetching } = useQuery({
    queryKey: ["replay", id, graph, onlyRun, typed],
    queryFn: () =>
      post<Report>("/respool/replay", {
        thread_id: id,
        graph_id: graph,
        run_ids: onlyRun ? [onlyRun] : [],
        context: typed ? parseJson(typed) : null,
      }),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const others = graphs.filter((name) => name !== outline.graph_id).map((name) => [name, name] as const);
  return (
    <Dialog title="Replay" onClose={onClose}>
      <p className="muted">
        Runs today&apos;s graph on what the models and tools answered then. Nothing is called and nothing is
        written.
      </p>
      <div className="columns">
        <Field label="With the graph">
          <Choice
            options={{ "": outline.graph_id ?? "The thread's own", ...Object.fromEntries(others) }}
            value={graph}
            onChange={setGraph}
          />
        </Field>
        <Field label="Runs">
          <Choice
            options={{ "": "All", ...(run && { [run]: "The selected checkpoint's" }) }}
            value={onlyRun}
            onChange={setOnlyRun}
          />
        </Field>
      </div>
      {(context || data?.verdict === "needs_context") && (
        <Field label="Runtime context, as JSON">
          <textarea
            className="mono"
            rows={3}
            value={context}
            onChange={(event) => setContext(event.target.value)}
          />
        </Field>
      )}
      <Problem error={error} />
      <p className="line" role="status">
        {isFetching && "Replaying…"}
        {!isFetching && data && (
          <>
            <Badge
              tone={data.verdict === "identical" ? "good" : data.verdict === "differs" ? "bad" : "warning"}
            >
              {data.verdict.replace("_", " ")}
            </Badge>
            <span className="muted grow">
              {count(data.steps, "step")} of {count(data.runs, "run")}
            </span>
            {data.verdict === "differs" && <small>− recorded, + today</small>}
          </>
        )}
      </p>
      <Paged
        entries={data?.findings ?? []}
        size={10}
        draw={(finding, index) => <FindingView key={index} finding={finding} onClose={onClose} />}
      />
    </Dialog>
  );
}
