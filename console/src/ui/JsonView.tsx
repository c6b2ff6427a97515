import { asText, hasMembers, isObject, listIn, type JsonObject } from "../api/json";
import { count, excerpt } from "./format";
import { isMessage, speakerOf, textOf } from "./Message";
import { Fold, Paged, Text } from "./parts";

function summaryOf(value: JsonObject) {
  if (Array.isArray(value)) return count(value.length, "item");
  const telling = value.memory ?? value.text ?? value.name;
  const summary = typeof telling === "string" ? telling : Object.keys(value).join(", ");
  if (!isMessage(value)) return summary;
  const calls = listIn(value.tool_calls)
    .filter(isObject)
    .map(({ name }) => `calls ${asText(name)}`);
  return `${speakerOf(value)}: ${textOf(value.content) || calls.join(", ")}`;
}

function Member({ name, value, depth }: { name?: string; value: unknown; depth: number }) {
  const label = name !== undefined && <span className="json-name">{name}</span>;
  if (!hasMembers(value) || Object.keys(value).length === 0) {
    return (
      <div className="json-leaf">
        {label}
        <span className={`json-${typeof value}`}>
          <Text>{value === "" ? '""' : asText(value)}</Text>
        </span>
      </div>
    );
  }
  return (
    <Fold
      startsOpen={depth > 0}
      summary={
        <>
          {label}
          <span className="muted clip">{excerpt(summaryOf(value), 100)}</span>
        </>
      }
    >
      <div className="json-members">
        <Members value={value} depth={depth - 1} />
      </div>
    </Fold>
  );
}

function Members({ value, depth }: { value: JsonObject; depth: number }) {
  return (
    <Paged
      entries={Object.entries(value)}
      draw={([name, member]) => <Member key={name} name={name} value={member} depth={depth} />}
    />
  );
}

/** A tree that begins open to `depth` levels below its members. */
export function JsonView({ value, depth = 1 }: { value: unknown; depth?: number }) {
  const isTree = hasMembers(value) && Object.keys(value).length > 0;
  return (
    <div className="json">
      {isTree ? <Members value={value} depth={depth} /> : <Member value={value} depth={0} />}
    </div>
  );
}
