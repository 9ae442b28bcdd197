-- What Rumen keeps about sessions, inbox proposals and recalls.

-- A session's name is free text of any length, which a B-tree would refuse.
CREATE INDEX documents_of_session ON rumen.documents USING hash (session) WHERE session IS NOT NULL;

-- What has been paid for so far on a pending proposal. The row goes once it is of no more use.
CREATE TABLE rumen.proposals (
    id        uuid PRIMARY KEY,
    -- The version of the proposal that the rest is about.
    hash      text NOT NULL,
    embedder  text,
    embedding vector,
    verdict   jsonb,
    waits_for text CHECK (waits_for IN ('cap', 'vector')),
    -- Promoted, but perhaps not indexed yet: until it is, the next proposal is compared with this row.
    memory_id uuid
);

-- Each recalled memory's boost, and the telemetry that it was worked out from. Times are in epoch seconds.
CREATE TABLE rumen.boosts (
    memory_id    uuid PRIMARY KEY,
    -- Rumen has set this memory's `recall_boost`, so a purge resets it.
    written      boolean NOT NULL DEFAULT false,
    written_at   timestamptz,
    boost        float8 NOT NULL DEFAULT 1,
    -- The store's `recall_boost` afterwards. It differs from `boost` while Rumen only observes.
    stored       float8 NOT NULL DEFAULT 1,
    -- RUMEN_WRITES had `reinforce` at the time.
    allowed      boolean NOT NULL DEFAULT false,
    recall_count integer NOT NULL DEFAULT 0,
    recalled_at  float8 NOT NULL DEFAULT 0,
    logged       integer NOT NULL DEFAULT 0,
    logged_at    float8 NOT NULL DEFAULT 0,
    cited        integer NOT NULL DEFAULT 0,
    cited_at     float8 NOT NULL DEFAULT 0,
    -- When to work it out again though nothing has happened. NULL once it has decayed to 1.
    due_at       timestamptz
);
CREATE INDEX boosts_due ON rumen.boosts (due_at) WHERE due_at IS NOT NULL;
