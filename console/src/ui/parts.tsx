// The small pieces that every page uses.
import { CircleAlert, type LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";

import { ago, dateTime, excerpt, number } from "./format";

type Tone = "plain" | "accent" | "good" | "warning" | "bad";

const LONG_TEXT = 4000;

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

const STATUS_TONES: Record<string, Tone> = {
  busy: "accent",
  interrupted: "warning",
  paused: "warning",
  error: "bad",
  failed: "bad",
};

export function Status({ status }: { status: string }) {
  return (
    <Badge tone={STATUS_TONES[status]}>
      <i className={`dot ${status}`} />
      {status}
    </Badge>
  );
}

export function Ago({ time }: { time: string }) {
  return (
    <time className="muted" dateTime={time} title={dateTime(time)}>
      {ago(time)}
    </time>
  );
}

export function Empty({ Icon, title, children }: { Icon?: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      {Icon && <Icon />}
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Problem({ error }: { error?: { message: string } | null }) {
  return (
    error && (
      <p className="problem" role="alert">
        <CircleAlert />
        <span>{excerpt(error.message, LONG_TEXT)}</span>
      </p>
    )
  );
}

export function IconButton({
  label,
  Icon,
  ...rest
}: {
  label: string;
  Icon: LucideIcon;
  onClick: () => void;
  disabled?: boolean;
}) {
  return (
    <button type="button" className="icon" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function Tabs({
  names,
  current,
  onChange,
  className = "",
}: {
  names: string[];
  current: string;
  onChange: (name: string) => void;
  className?: string;
}) {
  return (
    <div className={`tabs ${className}`} role="tablist">
      {names.map((name) => (
        <button key={name} role="tab" aria-selected={name === current} onClick={() => onChange(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}

/** Its content is drawn only once it has been opened. */
export function Fold({
  summary,
  startsOpen = false,
  className,
  children,
}: {
  summary: ReactNode;
  startsOpen?: boolean;
  className?: string;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details className={className} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}

export function Text({ children }: { children: string }) {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || children.length <= LONG_TEXT)
    return (
      <span className="text" dir="auto">
        {children}
      </span>
    );
  return (
    <span className="text" dir="auto">
      {excerpt(children, LONG_TEXT)}{" "}
      <button className="link" onClick={() => setWhole(true)}>
        Show all {number(children.length)} characters
      </button>
    </span>
  );
}

/** Draws a long list a page at a time. */
export function Paged<Entry>({
  entries,
  size = 50,
  draw,
}: {
  entries: Entry[];
  size?: number;
  draw: (entry: Entry, index: number) => ReactNode;
}) {
  const [shown, setShown] = useState(size);
  return (
    <>
      {entries.slice(0, shown).map(draw)}
      {entries.length > shown && (
        <button className="link" onClick={() => setShown(2 * shown)}>
          Show more of {number(entries.length)}
        </button>
      )}
    </>
  );
}
