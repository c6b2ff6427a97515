-- All that a cluster keeps in PostgreSQL. The first node to connect runs this, in one transaction.
CREATE SCHEMA IF NOT EXISTS respool;

-- One row. Whoever can read the log may as well know the key that the nodes seal their messages with.
CREATE TABLE respool.cluster (
  id text NOT NULL DEFAULT gen_random_uuid(),
  format bigint NOT NULL,
  link_key bytea NOT NULL DEFAULT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
  compacted bigint NOT NULL DEFAULT 0  -- records up to this position may have been removed or changed
);

-- A node that meets any trouble joins again under a new id, so nothing of its former self can still count.
CREATE TABLE respool.nodes (
  id bigint PRIMARY KEY,
  url text NOT NULL,
  protocol bigint NOT NULL,
  about jsonb NOT NULL,                -- what should be the same on all: "version", "graphs" and "has_key"
  expires_at timestamptz NOT NULL,
  is_draining boolean NOT NULL DEFAULT false,
  followed bigint NOT NULL DEFAULT 0,  -- it has the log, and the keys and assistants in it, up to here
  compacted bigint NOT NULL DEFAULT 0  -- its own files are compacted up to here
);

-- A shard's lease lasts as long as its owner's row. The epoch rises each time that the shard is taken.
CREATE TABLE respool.shards (
  shard bigint PRIMARY KEY,
  owner bigint REFERENCES respool.nodes ON DELETE SET NULL,
  epoch bigint NOT NULL DEFAULT 0
);

-- A row is one node's commit: the records at positions `first` to `last`, less those compacted away.
CREATE TABLE respool.log (
  last bigint PRIMARY KEY,
  first bigint NOT NULL,
  node bigint NOT NULL,
  tag bigint NOT NULL,     -- random; by it a node knows that the log still has what it has copied
  weight bigint NOT NULL,  -- falls when a compaction has something to remove, which spares it reading the row
  entries bytea NOT NULL
);
ALTER TABLE respool.log ALTER entries SET STORAGE EXTERNAL;  -- compressing would cost more than the commit

-- Appends and changes of owner take turns, each until it has committed. That gives the log one order.
CREATE FUNCTION respool.take_turn() RETURNS void LANGUAGE sql AS $$
  SELECT pg_advisory_xact_lock(1919250543, 1)
$$;

-- The fence.
CREATE FUNCTION respool.holds(node bigint, claimed bigint[], epochs bigint[]) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
  RETURN cardinality(claimed) = (
    SELECT count(*) FROM respool.shards
    WHERE shard = ANY (claimed) AND owner = node AND epoch = epochs[array_position(claimed, shard)]);
END $$;

-- Returns the position that the entries follow.
CREATE FUNCTION respool.append(
  node bigint, claimed bigint[], epochs bigint[], copied bigint, copied_tag bigint,
  records bigint, new_tag bigint, weight bigint, entries bytea) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  previous bigint;
BEGIN
  PERFORM respool.take_turn();
  IF NOT respool.holds(node, claimed, epochs) THEN
    RAISE 'this node no longer holds the shards that it wrote to';
  END IF;
  IF copied > 0 AND NOT EXISTS (SELECT FROM respool.log WHERE last = copied AND tag = copied_tag) THEN
    RAISE 'the log no longer has the last commit that this node has copied';
  END IF;
  SELECT coalesce(max(last), 0) INTO previous FROM respool.log;
  INSERT INTO respool.log VALUES (previous + records, previous + 1, node, new_tag, weight, entries);
  RETURN previous;
END $$;

CREATE FUNCTION respool.enter(
  node bigint, former bigint, address text, speaks bigint, traits jsonb, lease_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM respool.nodes WHERE id = former;
  PERFORM respool.expel_the_silent();
  IF EXISTS (SELECT FROM respool.nodes WHERE protocol <> speaks) THEN
    RAISE 'the running nodes are of a version that this one cannot work with; stop them all first';
  END IF;
  IF traits->>'has_key' = 'false' AND EXISTS (SELECT FROM respool.nodes WHERE about->>'has_key' = 'true') THEN
    RAISE 'the running nodes ask for a key, and this one would serve anybody; set RESPOOL_API_KEY';
  END IF;
  INSERT INTO respool.nodes VALUES (node, address, speaks, traits, clock_timestamp() + lease_ms * interval '1 ms');
  NOTIFY respool;
END $$;

CREATE FUNCTION respool.renew(
  node bigint, lease_ms bigint, drains boolean, has_followed bigint, has_compacted bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE respool.nodes
  SET expires_at = clock_timestamp() + lease_ms * interval '1 ms',
      is_draining = drains, followed = has_followed, compacted = has_compacted
  WHERE id = node;
  IF NOT FOUND THEN
    RAISE 'this node was silent for too long, and the others have taken its shards';
  END IF;
  PERFORM respool.expel_the_silent();
END $$;

CREATE FUNCTION respool.expel_the_silent() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM respool.nodes
  WHERE id IN (SELECT id FROM respool.nodes WHERE expires_at < clock_timestamp() FOR UPDATE SKIP LOCKED);
  IF FOUND THEN
    -- One that fell silent in the middle of a transaction would hold its locks for as long as its socket lasts.
    PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 1919250543 AND granted AND datname = current_database()
      AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '3 s';
    NOTIFY respool;
  END IF;
END $$;

CREATE FUNCTION respool.take(node bigint, wanted bigint[]) RETURNS void LANGUAGE sql AS $$
  SELECT respool.take_turn();
  UPDATE respool.shards SET owner = node, epoch = epoch + 1 WHERE shard = ANY (wanted) AND owner IS NULL;
  NOTIFY respool;
$$;
