import { useQuery } from "@tanstack/react-query";

import { LIVE_MS, queries } from "../api/queries";
import { count, duration, number } from "../ui/format";
import { Problem } from "../ui/parts";
import { FailedJobs, FailedRuns } from "./Failures";
import { labelValues, quantile, rate, scrape, total, type Scrape, type Wanted } from "./metrics";

const POINTS = 60;

// A stream lasts as long as its reader likes, and scrapes are this page's own.
const isTimed: Wanted = ({ route = "" }) => !/stream|events|join|metrics/.test(route);
const isTurn: Wanted = ({ route = "" }) => /runs\/(wait|stream)$/.test(route);

const CHARTS = [
  { title: "Runs a second", format: number, of: (from: Scrape, to: Scrape) => rate(from, to, "runs_total") },
  {
    title: "Requests a second",
    format: number,
    of: (from: Scrape, to: Scrape) => rate(from, to, "http_request_seconds_count"),
  },
  {
    title: "Request time, 99th",
    format: duration,
    of: (from: Scrape, to: Scrape) => quantile(from, to, "http_request_seconds", 0.99, isTimed),
  },
  {
    title: "Model tokens a second",
    format: number,
    of: (from: Scrape, to: Scrape) => rate(from, to, "model_tokens_total"),
  },
];

const TIMINGS: [title: string, histogram: string, wanted?: Wanted][] = [
  ["Turns", "http_request_seconds", isTurn],
  ["Model calls", "model_call_seconds"],
  ["Tool calls", "tool_call_seconds"],
  ["Memory calls", "memory_call_seconds"],
  ["Commits to disk", "commit_seconds"],
];

interface Watch {
  latest: Scrape;
  /** For each scrape but the first, a value for each chart. */
  points: number[][];
}

async function watch(): Promise<Watch> {
  const latest = await scrape();
  const before = queries.getQueryData<Watch>(["metrics"]);
  const points = before ? [...before.points, CHARTS.map((chart) => chart.of(before.latest, latest))] : [];
  return { latest, points: points.slice(-POINTS) };
}

function Chart({
  title,
  values,
  format,
}: {
  title: string;
  values: number[];
  format: (value: number) => string;
}) {
  const heights = values.map((value) => value || 0);
  const top = Math.max(...heights) || 1;
  const start = POINTS - heights.length;
  const line = heights.map((value, index) => `${start + index},${39 - (36 * value) / top}`).join(" ");
  const last = values.findLast((value) => !Number.isNaN(value));
  return (
    <figure className="card chart" aria-label={title}>
      <figcaption className="muted">{title}</figcaption>
      <strong>{last === undefined ? "–" : format(last)}</strong>
      <svg viewBox={`0 0 ${POINTS - 1} 40`} preserveAspectRatio="none" aria-hidden>
        <polygon points={`${start},40 ${line} ${POINTS - 1},40`} />
        <polyline points={line} />
      </svg>
    </figure>
  );
}

function Table({ title, headings, rows }: { title: string; headings: string[]; rows: string[][] }) {
  return (
    <table className="card">
      <thead>
        <tr>
          <th>{title}</th>
          {headings.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells) => (
          <tr key={cells[0]}>
            {cells.map((cell, index) => (
              <td key={index}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function timingRows(now: Scrape) {
  return TIMINGS.map(([title, name, wanted]) => [
    title,
    number(total(now, `${name}_count`, wanted)),
    ...[0.5, 0.99].map((share) => duration(quantile(null, now, name, share, wanted))),
  ]);
}

function queueRows(now: Scrape) {
  const lanes = labelValues(now, "queue_depth", "queue").map((queue) => {
    const inQueue: Wanted = (labels) => labels.queue === queue;
    return [
      queue,
      number(total(now, "queue_depth", inQueue)),
      number(total(now, "queue_running", inQueue)),
      duration(quantile(null, now, "queue_wait_seconds", 0.99, inQueue)),
    ];
  });
  return [...lanes, ["search index", number(total(now, "projection_lag_records")), "–", "–"]];
}

export function OverviewPage() {
  const { data, error } = useQuery({
    queryKey: ["metrics"],
    queryFn: watch,
    refetchInterval: LIVE_MS,
    refetchOnWindowFocus: false,
  });
  return (
    <div className="page">
      <header className="line wrap">
        <h1 className="grow">Overview</h1>
        {data && (
          <span className="muted">
            {count(total(data.latest, "live_actors"), "live actor")} ·{" "}
            {number(total(data.latest, "heap_bytes") / 2 ** 20)} MB of memory
          </span>
        )}
      </header>
      <Problem error={error} />
      {data && (
        <>
          <div className="charts">
            {CHARTS.map(({ title, format }, index) => (
              <Chart
                key={title}
                title={title}
                format={format}
                values={data.points.map((point) => point[index] ?? NaN)}
              />
            ))}
          </div>
          <div className="columns">
            <Table
              title="Since the start"
              headings={["Count", "Median", "99th"]}
              rows={timingRows(data.latest)}
            />
            <Table
              title="Queues"
              headings={["Waiting", "Running", "99th wait"]}
              rows={queueRows(data.latest)}
            />
          </div>
        </>
      )}
      <FailedJobs />
      <FailedRuns />
    </div>
  );
}
