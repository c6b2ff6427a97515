import { Wrench } from "lucide-react";
import type { ReactNode } from "react";

import { asText, isObject, listIn, type JsonObject } from "../api/json";
import { Text } from "./parts";

const SPEAKERS = new Map([
  ["human", "User"],
  ["user", "User"],
  ["ai", "Assistant"],
  ["assistant", "Assistant"],
  ["system", "System"],
  ["tool", "Tool"],
]);

export function isMessage(value: unknown): value is JsonObject {
  return isObject(value) && "content" in value && typeof (value.type ?? value.role) === "string";
}

export const idOf = (message: unknown) =>
  isObject(message) && typeof message.id === "string" ? message.id : undefined;

export function speakerOf(message: unknown) {
  const type = isMessage(message) ? asText(message.type ?? message.role) : "Message";
  return SPEAKERS.get(type) ?? type;
}

/** Of a message's content. An image or a file is named, and never loaded. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return asText(content ?? "");
  return listIn(content)
    .map((block) => (isObject(block) ? asText(block.text ?? `[${asText(block.type)}]`) : asText(block)))
    .join("");
}

export function Message({
  message,
  isMarked,
  children,
}: {
  message: unknown;
  isMarked?: boolean;
  children?: ReactNode;
}) {
  const fields = isMessage(message) ? message : { content: asText(message) };
  const speaker = speakerOf(message);
  const text = textOf(fields.content);
  return (
    <article className="message" data-speaker={speaker} aria-current={isMarked || undefined}>
      <header>
        {speaker}
        {typeof fields.name === "string" && ` · ${fields.name}`}
        {children}
      </header>
      <div className="bubble">
        {text && <Text>{text}</Text>}
        {listIn(fields.tool_calls)
          .filter(isObject)
          .map((call, index) => (
            <div key={index} className="tool-call">
              <Wrench />
              <span>
                <b>{asText(call.name)}</b>{" "}
                <Text>{JSON.stringify(call.args ?? {}, null, 1).replace(/\n */g, " ")}</Text>
              </span>
            </div>
          ))}
      </div>
    </article>
  );
}
