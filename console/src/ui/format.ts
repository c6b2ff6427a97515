const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const AGO = new Intl.RelativeTimeFormat("en");
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const dateTime = (time: string) => DATE_TIME.format(new Date(time));
export const clock = (time: string) => CLOCK.format(new Date(time));
export const number = (value: number) => (value >= 10 ? WHOLE : ROUGH).format(value);
export const count = (amount: number, thing: string) =>
  `${number(amount)} ${thing}${amount === 1 ? "" : "s"}`;

export function duration(ms: number) {
  if (Number.isNaN(ms)) return "–";
  if (ms < 0.1) return "<0.1 ms";
  return ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`;
}

export function ago(time: string) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return AGO.format(-minutes, "minute");
  return minutes < 48 * 60
    ? AGO.format(-Math.floor(minutes / 60), "hour")
    : AGO.format(-Math.floor(minutes / 1440), "day");
}

/** Cuts between characters, and spares the browser laying out megabytes for one line. */
export function excerpt(text: string, length = 300) {
  return text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}
