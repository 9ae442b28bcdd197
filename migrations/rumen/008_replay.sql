-- The settings that decide what a worker derives, for `rumen replay` to go by. NULL for its first second.
ALTER TABLE rumen.workers ADD rules jsonb;

-- The rules that each signal was last judged by. Ranking it again later would not give the same answer,
-- as term frequencies move on, so its result stands until the rules change.
CREATE TABLE rumen.judged (
    id     uuid PRIMARY KEY,
    relate text NOT NULL,
    links  text NOT NULL
);

-- The vectors that are being built beside those in use. At most one row.
CREATE TABLE rumen.next_generation (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    embedder text NOT NULL CHECK (embedder IN ('local', 'openai', 'none')),
    -- The arrival of the last document done.
    through  bigint NOT NULL DEFAULT 0,
    builder  uuid,
    -- Why it cannot go on for now.
    blocked  text
);
CREATE INDEX documents_by_arrival ON rumen.documents (arrival);

-- When a table of vectors last went out of use; NULL once it has been emptied.
ALTER TABLE rumen.installation ADD vectors_retired_at timestamptz;

-- Finds the sessions that a transaction has just related.
CREATE INDEX outcomes_related_sessions ON rumen.outcomes (at) WHERE stage = 'relate' AND feed = 'memory_sessions';

-- The model and prompt that a redo last asked for, for a doctrine or a passage. Once there has been one, the cache
-- holds several replies and no longer shows which is in use.
CREATE TABLE rumen.asked_again (
    id    uuid PRIMARY KEY,
    rules text NOT NULL
);
