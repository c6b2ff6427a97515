import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useRef, type ReactNode } from "react";

interface Props<Entry> {
  label: string;
  entries: Entry[];
  rowHeight: number;
  /** Is kept in view; -1 for none. */
  selected: number;
  onSelect: (entry: Entry) => void;
  draw: (entry: Entry, index: number) => ReactNode;
}

/** A list to choose from, of which only the rows in view exist. */
export function VirtualList<Entry>({ label, entries, rowHeight, selected, onSelect, draw }: Props<Entry>) {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: entries.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 4,
  });
  const height = rows.scrollRect?.height;
  useEffect(() => {
    if (selected >= 0 && height) rows.scrollToIndex(selected);
  }, [rows, selected, height]);

  function move(key: string) {
    const entry = entries[selected + (key === "ArrowDown" ? 1 : -1)];
    if (entry) onSelect(entry);
  }

  return (
    <div
      ref={scroller}
      className="virtual"
      role="listbox"
      aria-label={label}
      tabIndex={0}
      aria-activedescendant={selected < 0 ? undefined : `${label}-${selected}`}
      onKeyDown={(event) => {
        if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
        event.preventDefault();
        move(event.key);
      }}
    >
      <div style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, start }, slot) => {
          const entry = entries[index] as Entry;
          // Keyed by slot, so that a jump reuses the rows' elements.
          return (
            <div
              key={slot}
              id={`${label}-${index}`}
              role="option"
              aria-selected={index === selected}
              aria-posinset={index + 1}
              aria-setsize={entries.length}
              style={{ height: rowHeight, top: start }}
              onClick={() => onSelect(entry)}
            >
              {draw(entry, index)}
            </div>
          );
        })}
      </div>
    </div>
  );
}
