-- The day's one row, which every reservation updates conditionally.
CREATE TABLE rumen.ledger (
    day        date PRIMARY KEY,
    calls      integer NOT NULL DEFAULT 0,
    bulk_calls integer NOT NULL DEFAULT 0,
    usd        numeric NOT NULL DEFAULT 0,
    bulk_usd   numeric NOT NULL DEFAULT 0
);

CREATE TABLE rumen.spend (
    day           date NOT NULL,
    pass          text NOT NULL,
    calls         integer NOT NULL DEFAULT 0,
    input_tokens  bigint NOT NULL DEFAULT 0,
    output_tokens bigint NOT NULL DEFAULT 0,
    usd           numeric NOT NULL DEFAULT 0,
    PRIMARY KEY (day, pass)
);

-- Work that needs the writing model. A row goes when its work is done.
CREATE TABLE rumen.tasks (
    pass       text NOT NULL,
    key        uuid NOT NULL,
    live       boolean NOT NULL,
    priority   real NOT NULL,
    state      text NOT NULL CHECK (state IN ('queued', 'admitted', 'running', 'parked', 'failed')),
    reason     text NOT NULL DEFAULT '',
    -- Replies that could not be used. Outages are not counted.
    attempts   integer NOT NULL DEFAULT 0,
    -- Asked for again while its call was running.
    again      boolean NOT NULL DEFAULT false,
    -- Parked: when it may be tried again. Admitted or running: when its lease ends.
    due_at     timestamptz NOT NULL DEFAULT now(),
    call       uuid,
    worker     uuid,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (pass, key)
);
CREATE INDEX tasks_best_first ON rumen.tasks (state, pass, live, priority DESC);
CREATE INDEX tasks_call ON rumen.tasks (call) WHERE call IS NOT NULL;

-- A provider that is failing is left alone for a while, by every worker.
CREATE TABLE rumen.pauses (
    role     text PRIMARY KEY CHECK (role IN ('writer', 'embedder')),
    until    timestamptz NOT NULL,
    failures integer NOT NULL,
    -- The key or the account was rejected, which a person has to put right.
    refused  boolean NOT NULL,
    reason   text NOT NULL
);

-- Validated replies, one per task, kept for as long as everything that the model was shown.
CREATE TABLE rumen.replies (
    key     text PRIMARY KEY,
    sources uuid[] NOT NULL,
    reply   jsonb NOT NULL,
    at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX replies_sources ON rumen.replies USING gin (sources);
