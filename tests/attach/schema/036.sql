-- From 027 to 036.

ALTER TABLE memory_items
    ADD content_hash text GENERATED ALWAYS AS (md5(content)) STORED,
    ADD reinforcement_count integer NOT NULL DEFAULT 1,
    ADD sprint_ref text,
    ADD rule_ref text,
    ADD recall_boost numeric NOT NULL DEFAULT 1.0,
    ADD CONSTRAINT memory_items_source_type_check CHECK (source_type IN (
        'fact', 'decision', 'preference', 'bug_fix', 'architecture', 'code_context', 'session_summary',
        'document_chunk', 'commit_context', 'pre_compact_snapshot', 'doctrine', 'consolidation_summary')),
    ENABLE ROW LEVEL SECURITY;
CREATE UNIQUE INDEX memory_items_content_hash_active_uidx ON memory_items (content_hash) WHERE is_active = true;

ALTER TABLE memory_sessions ADD metadata jsonb NOT NULL DEFAULT '{}', ADD source_agent text, ENABLE ROW LEVEL SECURITY;

ALTER TABLE memory_recall_log
    ADD source_type text, ADD token_budget integer, ADD recall_group_id uuid, ADD group_resolved_at timestamptz;

CREATE TABLE memory_relationship_types (type text PRIMARY KEY, description text NOT NULL DEFAULT '');
INSERT INTO memory_relationship_types (type) SELECT unnest(ARRAY[
    'supersedes', 'relates_to', 'contradicts', 'elaborates', 'caused_by', 'blocks', 'inspired_by',
    'cross_project_link', 'amends_rule', 'elevated_to', 'same_pattern_as', 'fixed_by', 'documented_at', 'part_of']);
ALTER TABLE memory_relationships
    DROP CONSTRAINT known_type,
    ADD FOREIGN KEY (relationship_type) REFERENCES memory_relationship_types,
    ADD valid_at timestamptz NOT NULL DEFAULT now(),
    ADD invalid_at timestamptz,
    ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION set_recall_boost(p_updates jsonb) RETURNS integer LANGUAGE sql SET search_path = public AS $$
    WITH changed AS (
        UPDATE memory_items m SET recall_boost = least(2, greatest(1, u.boost))
        FROM jsonb_to_recordset(p_updates) u (id uuid, boost numeric) WHERE m.id = u.id RETURNING 1)
    SELECT count(*)::integer FROM changed
$$;
