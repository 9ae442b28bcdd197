-- The functions that Mnestra's clients call, for the embedded store. Never applied to an attached store.

CREATE FUNCTION memory_propose(
    p_source_agent text, p_text text, p_project_hint text DEFAULT NULL, p_metadata jsonb DEFAULT '{}'
) RETURNS uuid LANGUAGE plpgsql SET search_path = public, extensions AS $$
DECLARE
    blanks   constant text := E' \t\r\n';
    agent    text := lower(btrim(p_source_agent, blanks));
    proposal text := btrim(p_text, blanks);
    hint     text := nullif(btrim(p_project_hint, blanks), '');
    details  jsonb := coalesce(p_metadata, '{}');
    refusal  text;
    added    uuid;
BEGIN
    refusal := CASE
        WHEN agent IS NULL OR agent NOT IN ('claude-web', 'chatgpt-web', 'grok-web', 'gemini-web')
            THEN 'invalid_source_agent'
        WHEN proposal IS NULL OR proposal = '' THEN 'empty_text'
        WHEN length(proposal) > 4000 THEN 'text_too_long'
        WHEN length(hint) > 128 THEN 'project_hint_too_long'
        WHEN jsonb_typeof(details) <> 'object' THEN 'metadata_not_object'
        WHEN octet_length(details::text) > 8192 THEN 'metadata_too_large' END;
    IF refusal IS NOT NULL THEN
        RAISE EXCEPTION 'MEMORY_PROPOSE_REJECTED: %', refusal;
    END IF;
    INSERT INTO memory_inbox (source_agent, text, project_hint, metadata)
    VALUES (agent, proposal, hint, details) RETURNING id INTO added;
    RETURN added;
END $$;

-- Takes an array of objects named as the log's columns. Returns how many it logged.
CREATE FUNCTION log_recall_hits(p_hits jsonb) RETURNS integer
LANGUAGE sql SET search_path = public, extensions AS $$
    WITH logged AS (
        INSERT INTO memory_recall_log (memory_id, query_hash, query_preview, score, rank, surface, source_session_id,
                                       source_agent, cited, dismissed, source_type, token_budget, recall_group_id)
        SELECT memory_id, query_hash, left(query_preview, 200), score, rank, coalesce(surface, 'recall'),
               source_session_id, source_agent, coalesce(cited, false), coalesce(dismissed, false), source_type,
               token_budget, recall_group_id
        FROM jsonb_populate_recordset(NULL::memory_recall_log, p_hits) WHERE memory_id IS NOT NULL
        RETURNING memory_id),
    -- Locked in one order, so that two recalls of the same memories cannot deadlock.
    recalled AS (
        SELECT m.id, hits FROM memory_items m
        JOIN (SELECT memory_id, count(*) AS hits FROM logged GROUP BY memory_id) counted ON memory_id = m.id
        ORDER BY m.id FOR NO KEY UPDATE OF m),
    bumped AS (
        UPDATE memory_items m SET recall_count = recall_count + hits, last_recalled_at = now()
        FROM recalled WHERE m.id = recalled.id)
    SELECT count(*)::integer FROM logged
$$;

-- Marks each memory's newest log row as `cited` or `dismissed`. Returns how many it marked.
CREATE FUNCTION mark_recall_feedback(p_memory_ids jsonb, p_event text DEFAULT 'cited') RETURNS integer
LANGUAGE plpgsql SET search_path = public, extensions AS $$
DECLARE
    marked integer;
BEGIN
    IF p_event IS NULL OR p_event NOT IN ('cited', 'dismissed') THEN
        RAISE EXCEPTION 'mark_recall_feedback: p_event must be cited or dismissed';
    END IF;
    UPDATE memory_recall_log SET cited = cited OR p_event = 'cited', dismissed = dismissed OR p_event = 'dismissed'
    WHERE id IN (
        SELECT (SELECT id FROM memory_recall_log WHERE memory_id = asked::uuid ORDER BY created_at DESC, id LIMIT 1)
        FROM jsonb_array_elements_text(p_memory_ids) asked);
    GET DIAGNOSTICS marked = ROW_COUNT;
    RETURN marked;
END $$;

-- Takes `[{id, boost}]`, and keeps each boost within [1, 2]. Returns how many memories it matched.
CREATE FUNCTION set_recall_boost(p_updates jsonb) RETURNS integer
LANGUAGE sql SET search_path = public, extensions AS $$
    WITH boosted AS (
        UPDATE memory_items m SET recall_boost = least(greatest(asked.boost, 1), 2)
        FROM jsonb_to_recordset(p_updates) asked (id uuid, boost numeric)
        WHERE m.id = asked.id AND asked.boost IS NOT NULL RETURNING m.id)
    SELECT count(*)::integer FROM boosted
$$;

-- Live memories that have a stored vector, nearest first. As in Mnestra, the caller has to leave out tagged ones.
CREATE FUNCTION match_memories(
    query_embedding vector, match_threshold float8, match_count integer, filter_project text DEFAULT NULL
) RETURNS TABLE (
    id uuid, content text, source_type text, category text, project text, metadata jsonb, similarity float8
) LANGUAGE sql STABLE SET search_path = public, extensions AS $$
    SELECT m.id, m.content, m.source_type, m.category, m.project, m.metadata, 1 - (m.embedding <=> query_embedding)
    FROM memory_items m
    WHERE m.is_active AND NOT m.archived AND m.superseded_by IS NULL
      AND (filter_project IS NULL OR m.project = filter_project)
      AND (m.embedding <=> query_embedding) <= 1 - match_threshold
    ORDER BY m.embedding <=> query_embedding LIMIT match_count
$$;
