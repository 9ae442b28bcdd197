-- Mnestra's clients know no spaces, so what they write and recall is in `default`.
ALTER TABLE memory_items ADD space text NOT NULL DEFAULT 'default' CHECK (btrim(space) <> '' AND length(space) <= 200);
CREATE INDEX memory_items_space_idx ON memory_items (space);

DROP INDEX memory_items_project_text_active_uidx;
CREATE UNIQUE INDEX memory_items_project_text_active_uidx ON memory_items (content_hash, md5(project), space)
    WHERE is_active;

CREATE OR REPLACE FUNCTION match_memories(
    query_embedding vector, match_threshold float8, match_count integer, filter_project text DEFAULT NULL
) RETURNS TABLE (
    id uuid, content text, source_type text, category text, project text, metadata jsonb, similarity float8
) LANGUAGE sql STABLE SET search_path = public, extensions AS $$
    SELECT m.id, m.content, m.source_type, m.category, m.project, m.metadata, 1 - (m.embedding <=> query_embedding)
    FROM memory_items m
    WHERE m.is_active AND NOT m.archived AND m.superseded_by IS NULL AND m.space = 'default'
      AND (filter_project IS NULL OR m.project = filter_project)
      AND (m.embedding <=> query_embedding) <= 1 - match_threshold
    ORDER BY m.embedding <=> query_embedding LIMIT match_count
$$;
