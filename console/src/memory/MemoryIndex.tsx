import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Brain, Folder, UserRound } from "lucide-react";
import { useState } from "react";

import { post } from "../api/client";
import type { RunPage } from "../api/types";
import { go, link } from "../shell/route";
import { Form, SearchBox } from "../ui/forms";
import { Empty, Problem } from "../ui/parts";
import { factsUserOf, listNamespaces, namespaceLink } from "./items";

const PAGE = 200;

export function MemoryIndex() {
  const [text, setText] = useState("");
  const listed = useInfiniteQuery({
    queryKey: ["namespaces"],
    queryFn: ({ pageParam }) => listNamespaces([], PAGE, pageParam),
    initialPageParam: 0,
    getNextPageParam: (page, _pages, offset) => (page.length === PAGE ? offset + PAGE : null),
  });
  const recent = useQuery({
    queryKey: ["recent runs"],
    queryFn: () => post<RunPage>("/respool/runs/search", { limit: PAGE }),
  });

  const namespaces = listed.data?.pages.flat() ?? [];
  const fits = (name: string) => name.toLowerCase().includes(text.toLowerCase());
  const known = [...(recent.data?.runs ?? []).map((run) => run.user_id), ...namespaces.map(factsUserOf)];
  const users = [...new Set(known)]
    .filter((user) => typeof user === "string")
    .filter(fits)
    .sort();
  const others = namespaces.filter((labels) => !factsUserOf(labels) && fits(labels.join(" / ")));

  return (
    <div className="page">
      <h1>Memory</h1>
      <Form className="line" onSubmit={() => go(link("memory", users.length === 1 ? users[0] : text))}>
        <SearchBox label="A user's id, or a namespace" value={text} onChange={setText} />
        <button disabled={!text}>Open user</button>
      </Form>
      <Problem error={listed.error} />
      {users.length > 0 && <h2>Users</h2>}
      <div className="tiles">
        {users.map((user) => (
          <a key={user} className="card line" href={link("memory", user)}>
            <UserRound />
            <span className="clip">{user}</span>
          </a>
        ))}
      </div>
      {others.length > 0 && <h2>Namespaces</h2>}
      <div className="tiles">
        {others.map((labels) => (
          <a key={namespaceLink(labels)} className="card line" href={namespaceLink(labels)}>
            <Folder />
            <span className="clip">{labels.join(" / ")}</span>
          </a>
        ))}
      </div>
      {listed.data &&
        users.length + others.length === 0 &&
        (text ? (
          <Empty title="None of those listed matches">
            Press Enter to open the user with exactly this id.
          </Empty>
        ) : (
          <Empty Icon={Brain} title="Nothing is remembered yet">
            Chat with the <code>memory_agent</code> graph as a user, or run{" "}
            <code>respool memory add --user ID TEXT</code>.
          </Empty>
        ))}
      {listed.hasNextPage && <button onClick={() => void listed.fetchNextPage()}>List more</button>}
    </div>
  );
}
