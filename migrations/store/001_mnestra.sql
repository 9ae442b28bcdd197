-- The embedded store: Mnestra's tables, as far as Rumen and its clients touch them.
-- Never applied to an attached store.

CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE memory_items (
    id                  uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    content             text NOT NULL,
    embedding           vector(1536),
    source_type         text NOT NULL DEFAULT 'fact',
    category            text,
    project             text NOT NULL DEFAULT 'global',
    metadata            jsonb NOT NULL DEFAULT '{}',
    is_active           boolean NOT NULL DEFAULT true,
    archived            boolean NOT NULL DEFAULT false,
    superseded_by       uuid REFERENCES memory_items ON DELETE SET NULL,
    created_at          timestamptz NOT NULL DEFAULT now(),
    updated_at          timestamptz NOT NULL DEFAULT now(),
    source_session_id   text,
    source_agent        text,
    privacy_tags        text[] NOT NULL DEFAULT '{}',
    recall_count        integer NOT NULL DEFAULT 0,
    last_recalled_at    timestamptz,
    content_hash        text GENERATED ALWAYS AS (md5(content)) STORED,
    reinforcement_count integer NOT NULL DEFAULT 1,
    recall_boost        numeric NOT NULL DEFAULT 1.0,
    CONSTRAINT memory_items_source_type_check CHECK (source_type IN (
        'fact', 'decision', 'preference', 'bug_fix', 'architecture', 'code_context', 'session_summary',
        'document_chunk', 'commit_context', 'pre_compact_snapshot', 'doctrine', 'consolidation_summary'))
);
CREATE UNIQUE INDEX memory_items_content_hash_active_uidx ON memory_items (content_hash) WHERE is_active = true;
CREATE INDEX memory_items_content_hash_inactive_idx ON memory_items (content_hash) WHERE NOT is_active;
CREATE INDEX memory_items_created_at_idx ON memory_items (created_at DESC);
CREATE INDEX memory_items_superseded_by_idx ON memory_items (superseded_by) WHERE superseded_by IS NOT NULL;

CREATE TABLE memory_sessions (
    id                 uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    project            text NOT NULL DEFAULT 'global',
    summary            text,
    metadata           jsonb NOT NULL DEFAULT '{}',
    created_at         timestamptz NOT NULL DEFAULT now(),
    session_id         text UNIQUE,
    summary_embedding  vector(1536),
    started_at         timestamptz,
    ended_at           timestamptz,
    duration_minutes   integer,
    messages_count     integer DEFAULT 0,
    facts_extracted    integer DEFAULT 0,
    files_changed      jsonb DEFAULT '[]',
    topics             jsonb DEFAULT '[]',
    transcript_path    text,
    rumen_processed_at timestamptz,
    source_agent       text
);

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
CREATE INDEX memory_inbox_pending_idx ON memory_inbox (status) WHERE status = 'pending';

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
    created_at        timestamptz NOT NULL DEFAULT now(),
    source_type       text,
    token_budget      integer,
    recall_group_id   uuid,
    group_resolved_at timestamptz
);
CREATE INDEX memory_recall_log_memory_idx ON memory_recall_log (memory_id, created_at DESC);

CREATE TABLE memory_relationships (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    source_id         uuid NOT NULL REFERENCES memory_items ON DELETE CASCADE,
    target_id         uuid NOT NULL REFERENCES memory_items ON DELETE CASCADE,
    relationship_type text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    weight            double precision,
    inferred_at       timestamptz,
    inferred_by       text,
    valid_at          timestamptz NOT NULL DEFAULT now(),
    invalid_at        timestamptz,
    UNIQUE (source_id, target_id, relationship_type),
    CHECK (source_id <> target_id)
);
CREATE INDEX memory_relationships_target_idx ON memory_relationships (target_id);
