-- Rumen's own records. Nothing here refers to the owner's tables, so nothing blocks their upgrades.

CREATE TABLE rumen.installation (
    single            boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- False for an attached store.
    owns_store        boolean NOT NULL DEFAULT false,
    -- Set by `rumen attach`: what the publication and the slot are called, and when it first ran.
    namespace         text,
    attached_at       timestamptz NOT NULL DEFAULT now(),
    -- Rows created before this are left alone.
    since             timestamptz NOT NULL DEFAULT '-infinity',
    -- All that any running worker excludes, so that one with laxer settings leaks nothing.
    excluded_projects text[] NOT NULL DEFAULT '{}',
    -- What every running worker may do to the owner's tables.
    writes            text[] NOT NULL DEFAULT '{}',
    -- Whose vectors answer queries; NULL until the first worker starts.
    embedder          text CHECK (embedder IN ('local', 'openai', 'none'))
);
INSERT INTO rumen.installation DEFAULT VALUES;

-- Debezium updates this row, so that the slot moves on an idle store.
CREATE TABLE rumen.pulse (
    id integer PRIMARY KEY,
    at timestamptz NOT NULL
);
INSERT INTO rumen.pulse VALUES (1, now());

CREATE TABLE rumen.workers (
    id                uuid PRIMARY KEY,
    host              text NOT NULL,
    pid               integer NOT NULL,
    -- NULL when it has no key for the writing model.
    model             text,
    excluded_projects text[] NOT NULL,
    writes            text[] NOT NULL,
    ready             boolean NOT NULL,
    seen_at           timestamptz NOT NULL
);

-- When each periodic duty is next due. Whichever worker moves the time on does the duty.
CREATE TABLE rumen.duties (
    name   text PRIMARY KEY,
    due_at timestamptz NOT NULL
);

-- What each stage last did with each row.
CREATE TABLE rumen.outcomes (
    id      uuid NOT NULL,
    stage   text NOT NULL,
    -- The captured table that the row is in.
    feed    text NOT NULL,
    -- The version of the row that this is about.
    hash    text NOT NULL,
    outcome text NOT NULL CHECK (outcome IN ('done', 'skipped', 'parked', 'failed')),
    reason  text NOT NULL,
    -- Another row that the outcome rests on, such as the original of a copy.
    about   uuid,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id, stage)
);
CREATE INDEX outcomes_about ON rumen.outcomes (about) WHERE about IS NOT NULL;
CREATE INDEX outcomes_parked ON rumen.outcomes (stage, at) WHERE outcome = 'parked';

-- Records that could not be decoded, and rows whose handler raised. Never their contents.
CREATE TABLE rumen.dead_letters (
    id     uuid PRIMARY KEY,
    -- NULL for an undecodable record.
    feed   text,
    stage  text NOT NULL,
    reason text NOT NULL,
    at     timestamptz NOT NULL DEFAULT now()
);
