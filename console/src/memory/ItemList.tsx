import { memo } from "react";

import { asText, listIn } from "../api/json";
import { useKeys } from "../shell/keys";
import { setParams, useRoute } from "../shell/route";
import { number } from "../ui/format";
import { SearchBox } from "../ui/forms";
import { Ago, Empty } from "../ui/parts";
import { VirtualList } from "../ui/VirtualList";
import { isFact, summaryOf } from "./items";
import type { Revision } from "./timeline";

export const choose = (item: Revision | undefined) => setParams({ item: item?.name, pane: null });

const Row = memo(function Row({ item }: { item: Revision }) {
  const kind = isFact(item)
    ? ["fact", ...listIn(item.value?.categories).map(asText)]
    : [item.namespace.join(" / "), item.key];
  return (
    <div className="memory-row">
      <span className="clip">{summaryOf(item)}</span>
      <small className="line">
        <span className="clip grow">{kind.join(" · ")}</span>
        <Ago time={item.updated_at} />
      </small>
    </div>
  );
});

export function ItemList({ items, total, chosen }: { items: Revision[]; total: number; chosen?: string }) {
  const text = useRoute().params.get("text") ?? "";
  const selected = chosen ? items.findIndex(({ name }) => name === chosen) : -1;
  const step = (by: number) => () => choose(items[selected + by] ?? items[selected]);
  useKeys({ j: step(1), k: step(-1), Escape: () => choose(undefined) });
  return (
    <>
      <h2>
        Memories{" "}
        <small>
          {text && `${number(items.length)} of `}
          {number(total)}
        </small>
      </h2>
      <div className="padded">
        <SearchBox label="Search memories" value={text} onChange={(text) => setParams({ text })} />
      </div>
      {items.length === 0 && (
        <Empty title={text ? "No memory matches" : "None at this time"}>
          Move the slider to look at another time.
        </Empty>
      )}
      <VirtualList
        label="Memories"
        entries={items}
        rowHeight={54}
        selected={selected}
        onSelect={choose}
        draw={(item) => <Row item={item} />}
      />
    </>
  );
}
