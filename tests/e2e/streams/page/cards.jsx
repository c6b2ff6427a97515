// A page that shows one component of the server's. The query names the server, a key and the component.
import { useStream } from "@langchain/langgraph-sdk/react";
import { LoadExternalComponent } from "@langchain/langgraph-sdk/react-ui";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);

function Cards() {
  const stream = useStream({ apiUrl: query.get("server"), apiKey: query.get("key"), assistantId: "echo" });
  const message = { type: "ui", id: "card", name: query.get("component"), props: { port: "Oban" } };
  return createElement(LoadExternalComponent, { stream, message, namespace: query.get("graph") });
}

createRoot(document.querySelector("div")).render(createElement(Cards));
