import { Component, useEffect, type ReactNode } from "react";

import { hasStatus } from "../api/client";
import { useInfo } from "../api/queries";
import { MemoryIndex } from "../memory/MemoryIndex";
import { NamespaceMemory, UserMemory } from "../memory/MemoryPage";
import { OverviewPage } from "../overview/OverviewPage";
import { ThreadPage } from "../thread/ThreadPage";
import { ThreadsPage } from "../threads/ThreadsPage";
import { Empty, Problem } from "../ui/parts";
import { link, useRoute, type Route } from "./route";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";

function Page({ page, id }: Route) {
  if (page === "threads") return id ? <ThreadPage id={id} /> : <ThreadsPage />;
  if (page === "memory") return id ? <UserMemory user={id} /> : <MemoryIndex />;
  if (page === "namespace") return <NamespaceMemory labels={id} />;
  if (page === "overview") return <OverviewPage />;
  return (
    <Empty title="There is no such page">
      <a href={link("threads")}>Go to the threads</a>
    </Empty>
  );
}

/** A page that cannot be drawn says so, and leaves the navigation working. */
class Guard extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  render() {
    return this.state.error ? <Problem error={this.state.error} /> : this.props.children;
  }
}

export function App() {
  const route = useRoute();
  const info = useInfo();
  useEffect(() => {
    document.title = `${route.id || route.page} · Respool`;
  }, [route.id, route.page]);

  if (hasStatus(info.error, 401) || hasStatus(info.error, 403) || hasStatus(info.error, 422))
    return <SignIn refusal={info.error} />;
  if (!info.data) return <Problem error={info.error} />;
  return (
    <div className="app">
      <TopBar page={route.page === "namespace" ? "memory" : route.page} />
      <main>
        <Guard key={link(route.page, route.id)}>
          <Page {...route} />
        </Guard>
      </main>
    </div>
  );
}
