-- What has happened to insights, questions and doctrine, recorded with the change itself. It holds no text.
CREATE TABLE rumen.events (
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- From rumen.revisions, so it rises in commit order.
    revision  bigint NOT NULL,
    type      text NOT NULL,
    subject   uuid NOT NULL,
    space     text NOT NULL,
    -- False for bulk work, such as a backfill or a redo.
    live      boolean NOT NULL,
    at        timestamptz NOT NULL DEFAULT clock_timestamp(),
    published boolean NOT NULL DEFAULT false
);
CREATE INDEX events_unpublished ON rumen.events (revision) WHERE NOT published;
CREATE INDEX events_unpublished_subject ON rumen.events (subject, revision) WHERE NOT published;
CREATE INDEX events_withdrawn ON rumen.events (revision) WHERE type = 'rumen.insight.withdrawn';
CREATE INDEX events_withdrawn_space ON rumen.events (space, revision) WHERE type = 'rumen.insight.withdrawn';

-- The insights that readers know of, each with a hash of the state that its last event told of.
CREATE TABLE rumen.announced (
    id     uuid PRIMARY KEY,
    space  text NOT NULL,
    digest text NOT NULL
);

CREATE FUNCTION rumen.insight_digest(text text, sources uuid[], projects text[], confidence numeric, method text, kind text)
RETURNS text LANGUAGE sql STABLE AS $$ SELECT md5(ROW(text, sources, projects, confidence, method, kind)::text) $$;

-- What is there already is not announced as new.
INSERT INTO rumen.announced
SELECT id, i.space, rumen.insight_digest(insight_text, source_memory_ids, projects, confidence, p.method, p.kind)
FROM rumen_insights i JOIN rumen.patterns p USING (id);
ALTER TABLE rumen.questions ADD announced boolean NOT NULL DEFAULT true;
ALTER TABLE rumen.questions ALTER announced SET DEFAULT false;

-- Where one space's events are sent, with their text.
CREATE TABLE rumen.webhooks (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    space        text NOT NULL,
    format       text NOT NULL CHECK (format IN ('standard', 'slack')),
    url          text NOT NULL,
    secret       text NOT NULL,
    -- Failed attempts since the last success, the latest one's cause, and when the next may be made.
    failures     integer NOT NULL DEFAULT 0,
    problem      text,
    paused_until timestamptz NOT NULL DEFAULT now(),
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX webhooks_space ON rumen.webhooks (space);

-- The events that a webhook has yet to accept. Text is read when one is sent.
CREATE TABLE rumen.deliveries (
    id       uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    webhook  uuid NOT NULL REFERENCES rumen.webhooks ON DELETE CASCADE,
    event    uuid NOT NULL,
    revision bigint NOT NULL,
    type     text NOT NULL,
    subject  uuid NOT NULL,
    space    text NOT NULL,
    at       timestamptz NOT NULL,
    -- It comes from bulk work, and waits to see whether many more follow.
    held     boolean NOT NULL,
    -- For a summary: the events that it stands for.
    folded   jsonb,
    attempts integer NOT NULL DEFAULT 0,
    due_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX deliveries_in_order ON rumen.deliveries (webhook, held, revision);
CREATE INDEX deliveries_subject ON rumen.deliveries (subject, webhook, revision);

-- The counters of `/metrics`. Each is the sum of its rows, so that no two workers wait for one row.
CREATE TABLE rumen.tallies (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name   text NOT NULL,
    label  text NOT NULL,
    amount float8 NOT NULL
);

-- When each live change to a memory was committed, to measure the delay of its insight.
CREATE TABLE rumen.commits (
    id uuid NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (id, at)
);
