-- From 017 to 027.

ALTER TABLE memory_sessions ADD rumen_processed_at timestamptz;
ALTER TABLE memory_items
    ADD privacy_tags text[] NOT NULL DEFAULT '{}',
    ADD recall_count integer NOT NULL DEFAULT 0,
    ADD last_recalled_at timestamptz;

CREATE TABLE memory_inbox (
    id                 uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    created_at         timestamptz NOT NULL DEFAULT now(),
    source_agent       text NOT NULL,
    project_hint       text,
    text               text NOT NULL,
    status             text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'promoted', 'rejected')),
    promoted_memory_id uuid REFERENCES memory_items ON DELETE SET NULL,
    rejection_reason   text,
    metadata           jsonb NOT NULL DEFAULT '{}',
    CHECK (promoted_memory_id IS NULL OR status = 'promoted'),
    CHECK (rejection_reason IS NULL OR status = 'rejected')
);
ALTER TABLE memory_inbox ENABLE ROW LEVEL SECURITY;

CREATE TABLE memory_recall_log (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    memory_id         uuid NOT NULL,
    query_hash        text,
    query_preview     text,
    score             double precision,
    rank              integer,
    surface           text NOT NULL DEFAULT 'recall',
    source_session_id text,
    source_agent      text,
    cited             boolean NOT NULL DEFAULT false,
    dismissed         boolean NOT NULL DEFAULT false,
    created_at        timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON memory_recall_log (memory_id, created_at DESC);
ALTER TABLE memory_recall_log ENABLE ROW LEVEL SECURITY;
