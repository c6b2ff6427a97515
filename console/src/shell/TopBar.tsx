import { useQuery } from "@tanstack/react-query";
import { Activity, Brain, Keyboard, KeyRound, MessagesSquare, SunMoon } from "lucide-react";
import { Fragment, memo, useState } from "react";

import { get, readSession } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { Badge, IconButton } from "../ui/parts";
import { useKeys } from "./keys";
import { go, link } from "./route";
import { SessionForm, switchSession } from "./SignIn";

const PAGES = [
  { name: "threads", title: "Threads", Icon: MessagesSquare },
  { name: "memory", title: "Memory", Icon: Brain },
  { name: "overview", title: "Overview", Icon: Activity },
];

const SHORTCUTS = {
  "1 2 3": "Threads, memory, overview",
  "/": "Search, or write a message",
  "j k": "Next and previous row or checkpoint",
  "← →": "One step back or forward in time",
  "Home End": "The beginning, or the present",
  e: "Edit and fork",
  r: "Replay",
  "?": "These keys",
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "" : wanted;
  localStorage.setItem("theme", root.dataset.theme);
}

function ScriptedLabel() {
  const { data } = useQuery({
    queryKey: ["services"],
    queryFn: () => get<{ models: Record<string, string> }>("/respool/services"),
    staleTime: Infinity,
  });
  if (!Object.values(data?.models ?? {}).includes("respool-simulator")) return null;
  return (
    <span className="scripted" title="Its replies are made up. No real model is called.">
      <Badge tone="warning">Scripted model</Badge>
    </span>
  );
}

export const TopBar = memo(function TopBar({ page }: { page: string }) {
  const [dialog, setDialog] = useState<"keys" | "session">();
  const close = () => setDialog(undefined);
  const { key, space, user } = readSession();
  useKeys({
    ...Object.fromEntries(PAGES.map(({ name }, index) => [index + 1, () => go(link(name))])),
    "/": () => document.querySelector<HTMLElement>("[data-main-field]")?.focus(),
    "?": () => setDialog("keys"),
  });
  return (
    <header className="top-bar">
      <a className="brand" href={link("threads")} aria-label="Respool">
        <img src="console/icon.svg" alt="" width={24} height={24} />
        <span className="wide-only">Respool</span>
      </a>
      <nav>
        {PAGES.map(({ name, title, Icon }) => (
          <a key={name} href={link(name)} aria-current={name === page ? "page" : undefined}>
            <Icon className="wide-only" />
            {title}
          </a>
        ))}
      </nav>
      <ScriptedLabel />
      {(space || user) && <Badge tone="accent">{[space, user].filter(Boolean).join(" / ")}</Badge>}
      <span className="wide-only">
        <IconButton label="Keyboard shortcuts" Icon={Keyboard} onClick={() => setDialog("keys")} />
      </span>
      <IconButton label="Switch theme" Icon={SunMoon} onClick={switchTheme} />
      <IconButton label="Key and space" Icon={KeyRound} onClick={() => setDialog("session")} />
      {dialog === "keys" && (
        <Dialog title="Keyboard shortcuts" onClose={close}>
          <dl className="pairs">
            {Object.entries(SHORTCUTS).map(([keys, meaning]) => (
              <Fragment key={keys}>
                <dt>
                  {keys.split(" ").map((name) => (
                    <kbd key={name}>{name}</kbd>
                  ))}
                </dt>
                <dd>{meaning}</dd>
              </Fragment>
            ))}
          </dl>
        </Dialog>
      )}
      {dialog === "session" && (
        <Dialog title="Key and space" onClose={close}>
          <SessionForm action="Switch" showsSpace />
          {key && <button onClick={() => switchSession({ key: "", space: "", user: "" })}>Sign out</button>}
        </Dialog>
      )}
    </header>
  );
});
