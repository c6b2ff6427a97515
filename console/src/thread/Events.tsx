import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState } from "react";

import { get, path } from "../api/client";
import { clock } from "../ui/format";
import { JsonView } from "../ui/JsonView";
import { Empty, Fold, IconButton, Paged, Problem } from "../ui/parts";

interface LogRecord {
  seq: number;
  time: string;
  events: { type: string }[];
}

const PAGE_RECORDS = 20;

/** The thread's log, as it is stored. */
export function Events({ id, updatedAt }: { id: string; updatedAt: string }) {
  const [after, setAfter] = useState(0);
  const { data, error } = useQuery({
    queryKey: ["events", id, after, updatedAt],
    queryFn: () => get<LogRecord[]>(path`/respool/threads/${id}/events?after=${after}&limit=${PAGE_RECORDS}`),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <div className="line">
        <label className="line muted grow">
          After record{" "}
          <input
            className="short"
            type="number"
            min={0}
            value={after}
            onChange={(event) => setAfter(Math.max(0, Math.floor(event.target.valueAsNumber) || 0))}
          />
        </label>
        <IconButton
          label="Earlier records"
          Icon={ChevronLeft}
          disabled={after === 0}
          onClick={() => setAfter(Math.max(0, after - PAGE_RECORDS))}
        />
        <IconButton
          label="Later records"
          Icon={ChevronRight}
          disabled={data?.length !== PAGE_RECORDS}
          onClick={() => setAfter(data?.at(-1)?.seq ?? 0)}
        />
      </div>
      <Problem error={error} />
      {data?.length === 0 && <Empty title="The log ends before this" />}
      {data?.map(({ seq, time, events }) => (
        <section key={seq} className="task">
          <header className="line">
            <b className="grow">Record {seq}</b>
            <small>{clock(time)}</small>
          </header>
          <Paged
            entries={events}
            draw={({ type, ...members }, index) => (
              <Fold key={index} summary={<code>{type}</code>}>
                <div className="json-members">
                  <JsonView value={members} />
                </div>
              </Fold>
            )}
          />
        </section>
      ))}
    </>
  );
}
