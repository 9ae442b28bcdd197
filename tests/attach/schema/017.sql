-- A Mnestra store as of its migration 017.

CREATE TABLE memory_items (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    content           text NOT NULL,
    embedding         vector(1536),
    source_type       text NOT NULL DEFAULT 'fact',
    category          text CHECK (category IN (
        'technical', 'business', 'workflow', 'debugging', 'architecture', 'convention', 'relationship')),
    project           text NOT NULL DEFAULT 'global',
    metadata          jsonb NOT NULL DEFAULT '{}',
    is_active         boolean NOT NULL DEFAULT true,
    archived          boolean NOT NULL DEFAULT false,
    superseded_by     uuid REFERENCES memory_items ON DELETE SET NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    updated_at        timestamptz NOT NULL DEFAULT now(),
    source_session_id text,
    reclassified_by   text,
    reclassified_at   timestamptz,
    source_agent      text
);
CREATE INDEX ON memory_items USING hnsw (embedding vector_cosine_ops);

CREATE TABLE memory_sessions (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    project           text NOT NULL DEFAULT 'global',
    summary           text,
    created_at        timestamptz NOT NULL DEFAULT now(),
    session_id        text UNIQUE,
    summary_embedding vector(1536),
    started_at        timestamptz,
    ended_at          timestamptz,
    duration_minutes  integer,
    messages_count    integer DEFAULT 0,
    facts_extracted   integer DEFAULT 0,
    files_changed     jsonb DEFAULT '[]',
    topics            jsonb DEFAULT '[]',
    transcript_path   text
);

CREATE TABLE memory_relationships (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    source_id         uuid NOT NULL REFERENCES memory_items ON DELETE CASCADE,
    target_id         uuid NOT NULL REFERENCES memory_items ON DELETE CASCADE,
    relationship_type text NOT NULL CONSTRAINT known_type CHECK (relationship_type IN (
        'supersedes', 'relates_to', 'contradicts', 'elaborates', 'caused_by', 'blocks', 'inspired_by',
        'cross_project_link')),
    created_at        timestamptz NOT NULL DEFAULT now(),
    weight            double precision,
    inferred_at       timestamptz,
    inferred_by       text,
    UNIQUE (source_id, target_id, relationship_type),
    CHECK (source_id <> target_id)
);

CREATE FUNCTION match_memories(
    query_embedding vector, match_threshold float8, match_count integer, filter_project text DEFAULT NULL)
RETURNS TABLE (id uuid, content text, source_type text, category text, project text, metadata jsonb, similarity float8)
LANGUAGE sql STABLE SET search_path = public, extensions AS $$
    SELECT id, content, source_type, category, project, metadata, 1 - (embedding <=> query_embedding)
    FROM memory_items
    WHERE is_active AND NOT archived AND superseded_by IS NULL AND project = coalesce(filter_project, project)
      AND 1 - (embedding <=> query_embedding) >= match_threshold
    ORDER BY embedding <=> query_embedding LIMIT match_count
$$;
