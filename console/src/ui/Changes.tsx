import type { Change } from "../api/types";
import { JsonView } from "./JsonView";
import { isMessage, Message } from "./Message";
import { Paged, Text } from "./parts";

function Value({ value }: { value: unknown }) {
  if (isMessage(value)) return <Message message={value} />;
  if (!Array.isArray(value) || value.length === 0 || !value.every(isMessage))
    return <JsonView value={value} depth={0} />;
  return <Paged entries={value} draw={(message, index) => <Message key={index} message={message} />} />;
}

function Line({ line }: { line: string }) {
  const content = <Text>{line.slice(1) || " "}</Text>;
  if (line.startsWith("+")) return <ins>{content}</ins>;
  return line.startsWith("-") ? <del>{content}</del> : <div className="same">{content}</div>;
}

export function Changes({ changes }: { changes: Change[] }) {
  const draw = (change: Change, index: number) => (
    <section key={index} className="change">
      {change.path && <header>{change.path}</header>}
      {change.lines?.map((line, index) => <Line key={index} line={line} />) ?? (
        <>
          {"before" in change && (
            <del>
              <Value value={change.before} />
            </del>
          )}
          {"after" in change && (
            <ins>
              <Value value={change.after} />
            </ins>
          )}
        </>
      )}
    </section>
  );
  return <Paged entries={changes} size={20} draw={draw} />;
}
