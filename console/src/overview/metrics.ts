// The server's Prometheus metrics, read as a scraper would.
import { send } from "../api/client";

type Labels = Record<string, string | undefined>;
export type Wanted = (labels: Labels) => boolean;

export interface Scrape {
  seconds: number;
  series: Map<string, { labels: Labels; value: number }[]>;
}

const ANY: Wanted = () => true;

export async function scrape(): Promise<Scrape> {
  const text = await (await send("GET", "/metrics")).text();
  const series: Scrape["series"] = new Map();
  for (const [, name = "", pairs = "", value] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const labels = Object.fromEntries(
      [...pairs.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key = "", text]) => [key, text]),
    );
    if (!series.has(name)) series.set(name, []);
    series.get(name)?.push({ labels, value: Number(value) });
  }
  return { seconds: performance.now() / 1000, series };
}

export function total({ series }: Scrape, name: string, wanted = ANY) {
  return (series.get(`respool_${name}`) ?? []).reduce(
    (sum, { labels, value }) => sum + (wanted(labels) ? value : 0),
    0,
  );
}

export function labelValues({ series }: Scrape, name: string, label: string) {
  return [...new Set(series.get(`respool_${name}`)?.map(({ labels }) => labels[label] ?? ""))];
}

/** A counter's rise each second. A restart of the server counts as none. */
export function rate(from: Scrape, to: Scrape, name: string, wanted = ANY) {
  return Math.max(0, total(to, name, wanted) - total(from, name, wanted)) / (to.seconds - from.seconds);
}

/** In milliseconds, between two scrapes or with no `from` since the server started. NaN if nothing was timed. */
export function quantile(from: Scrape | null, to: Scrape, name: string, share: number, wanted = ANY) {
  const upTo = (bound: string) => {
    const inBucket: Wanted = (labels) => labels.le === bound && wanted(labels);
    return total(to, `${name}_bucket`, inBucket) - (from ? total(from, `${name}_bucket`, inBucket) : 0);
  };
  const rank = share * upTo("+Inf");
  if (rank <= 0) return NaN;
  let [lower, below] = [0, 0];
  for (const bound of labelValues(to, `${name}_bucket`, "le").filter((bound) => bound !== "+Inf")) {
    const [upper, within] = [Number(bound), upTo(bound)];
    if (within >= rank) return 1000 * (lower + ((upper - lower) * (rank - below)) / (within - below));
    [lower, below] = [upper, within];
  }
  return 1000 * lower;
}
