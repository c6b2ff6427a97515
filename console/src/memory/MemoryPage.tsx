import { useQuery } from "@tanstack/react-query";
import { Brain, MessagesSquare } from "lucide-react";
import { useMemo, type ReactNode } from "react";

import { asText, listIn } from "../api/json";
import { link, setParams, useRoute } from "../shell/route";
import { dateTime, number } from "../ui/format";
import { Badge, Empty, Problem, Tabs } from "../ui/parts";
import { Scrubber } from "../ui/Scrubber";
import { ItemDetail } from "./ItemDetail";
import { ItemList } from "./ItemList";
import { FACTS, listNamespaces } from "./items";
import { Portrait } from "./Portrait";
import { RecentChanges } from "./Revisions";
import { useMatches } from "./searching";
import { MOST_CHANGES, standingAt, useTimeline, type Timeline } from "./timeline";

const MOST_NAMESPACES = 20;
const RECENT_CHANGES = 15;

function Explorer({ namespaces, timeline }: { namespaces: string[][]; timeline: Timeline }) {
  const { params } = useRoute();
  const { revisions } = timeline;
  const last = revisions.length - 1;
  const at = Math.min(last, Number(/^\d+$/.exec(params.get("at") ?? "")?.[0] ?? last));
  const time = revisions[at]?.updated_at ?? "";
  const standing = useMemo(() => standingAt(timeline, at), [timeline, at]);
  const matches = useMatches(namespaces, standing, params.get("text") ?? "", at < last ? time : null);
  const chosen = timeline.latest.get(params.get("item") ?? "");
  const pane = params.get("pane") ?? (chosen ? "Details" : "Memories");
  return (
    <>
      <Scrubber
        label="Time"
        length={revisions.length}
        at={at}
        onMove={(at) => setParams({ at: at < last ? at : null })}
      >
        <b>{at < last ? `Change ${number(at + 1)} of ${number(last + 1)}` : "Now"}</b> {dateTime(time)}
      </Scrubber>
      {timeline.isCut && (
        <Problem
          error={{
            message: `Only the last ${number(MOST_CHANGES)} changes of a namespace are shown, so older memories are missing here.`,
          }}
        />
      )}
      <Tabs
        className="narrow-only"
        names={["Memories", "Profile", "Details"]}
        current={pane}
        onChange={(pane) => setParams({ pane })}
      />
      <div className="panes memory-panes">
        <section data-shown={pane === "Memories"}>
          <ItemList items={matches} total={standing.length} chosen={chosen?.name} />
        </section>
        <section data-shown={pane === "Profile"}>
          <Portrait standing={standing} matches={matches} chosen={chosen} />
        </section>
        <section data-shown={pane === "Details"}>
          {chosen ? (
            <ItemDetail key={chosen.name} latest={chosen} at={at} />
          ) : (
            <RecentChanges
              revisions={revisions.slice(Math.max(0, at + 1 - RECENT_CHANGES), at + 1).reverse()}
            />
          )}
        </section>
      </div>
    </>
  );
}

function Memories({ namespaces }: { namespaces: string[][] }) {
  const { timeline, error } = useTimeline(namespaces);
  return (
    <>
      <Problem error={error} />
      {timeline?.revisions.length === 0 && (
        <Empty Icon={Brain} title="Nothing is remembered here yet">
          Facts come from a <code>remember</code> node or Mem0&apos;s <code>add</code>, and documents from an{" "}
          <code>extract</code> node or the store.
        </Empty>
      )}
      {timeline && timeline.revisions.length > 0 && <Explorer namespaces={namespaces} timeline={timeline} />}
    </>
  );
}

function Frame({ title, heading, children }: { title: string; heading: ReactNode; children: ReactNode }) {
  return (
    <div className="workbench">
      <header className="title-bar">
        <h1 className="clip">{title}</h1>
        {heading}
      </header>
      {children}
    </div>
  );
}

/** A user's facts, and the namespaces that have their id among the first three labels. */
export function UserMemory({ user }: { user: string }) {
  async function find() {
    const found = await Promise.all(
      [[user], ["*", user], ["*", "*", user]].map((prefix) => listNamespaces(prefix, MOST_NAMESPACES)),
    );
    const documents = new Map(
      found
        .flat()
        .filter((labels) => labels[0] !== FACTS)
        .map((labels) => [asText(labels), labels]),
    );
    return [[FACTS, "user", user], ...documents.values()];
  }
  // Not polled: on a large server, a wildcard passes over every namespace.
  const { data, error } = useQuery({
    queryKey: ["namespaces", user],
    queryFn: find,
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <Frame
      title={user}
      heading={
        <>
          <Badge>user</Badge>
          <a className="line" href={link("threads", "", { user })}>
            <MessagesSquare />
            Their threads
          </a>
        </>
      }
    >
      <Problem error={error} />
      {data && <Memories namespaces={data} />}
    </Frame>
  );
}

/** `labels` is a JSON list. */
export function NamespaceMemory({ labels }: { labels: string }) {
  const namespace = listIn(JSON.parse(labels)).map(asText);
  return (
    <Frame title={namespace.join(" / ")} heading={<Badge>namespace</Badge>}>
      <Memories namespaces={[namespace]} />
    </Frame>
  );
}
