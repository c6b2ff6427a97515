// The profile and the graph of relations, as they stood at the slider's time.
import { Fragment, useMemo } from "react";

import { asText } from "../api/json";
import { setParams } from "../shell/route";
import { Diagram, type Arrow } from "../ui/Diagram";
import { excerpt } from "../ui/format";
import { Empty } from "../ui/parts";
import { useSettled } from "../ui/settled";
import { choose } from "./ItemList";
import { isFact, relationsOf } from "./items";
import type { Revision } from "./timeline";

const MOST_DOCUMENTS = 2;
const MOST_MEMBERS = 12;
const MOST_RELATIONS = 30;

const searchFor = (text: string) => setParams({ text });

function Profile({ document }: { document: Revision }) {
  const draw = (value: unknown) =>
    excerpt(Array.isArray(value) ? value.map(asText).join(", ") : asText(value ?? "–"));
  return (
    <section className="card stack tight" aria-label="Profile">
      <button className="link clip" onClick={() => choose(document)}>
        {[...document.namespace, document.key].join(" / ")}
      </button>
      <dl className="pairs">
        {Object.entries(document.value ?? {})
          .slice(0, MOST_MEMBERS)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{draw(value)}</dd>
            </Fragment>
          ))}
      </dl>
    </section>
  );
}

/** The newest, as text, so that a move in time that leaves them alone lays nothing out again. */
function newestRelations(facts: Revision[]) {
  const relations = new Set<string>();
  for (const fact of facts) {
    for (const relation of relationsOf(fact)) relations.add(JSON.stringify(relation));
    if (relations.size >= MOST_RELATIONS) break;
  }
  return `[${[...relations].sort().join()}]`;
}

export function Portrait({
  standing,
  matches,
  chosen,
}: {
  standing: Revision[];
  matches: Revision[];
  chosen?: Revision;
}) {
  const documents = standing
    .filter((item) => !isFact(item) && typeof item.value?.text !== "string")
    .slice(0, MOST_DOCUMENTS);
  const relations = useSettled(
    useMemo(() => newestRelations(matches), [matches]),
    60,
  );
  const arrows = useMemo(() => JSON.parse(relations) as Arrow[], [relations]);
  const marks = useMemo(
    () =>
      new Map(
        (chosen ? relationsOf(chosen) : []).flatMap(({ source, target }) => [
          [source, "ran"],
          [target, "active"],
        ]),
      ),
    [chosen],
  );
  return (
    <>
      <h2>Profile</h2>
      <div className="padded stack profiles">
        {documents.map((document) => (
          <Profile key={document.name} document={document} />
        ))}
        {documents.length === 0 && (
          <p className="muted">
            None at this time. An <code>extract</code> node or job keeps one.
          </p>
        )}
      </div>
      <h2>
        Relations{" "}
        {arrows.length >= MOST_RELATIONS && <small>the newest {arrows.length}; search to see others</small>}
      </h2>
      {arrows.length > 0 ? (
        <Diagram label="Relations" arrows={arrows} marks={marks} onPick={searchFor} />
      ) : (
        <Empty title="No relations to draw">
          Facts have them when they are added with <code>enable_graph</code>.
        </Empty>
      )}
    </>
  );
}
