-- Everything is in one space. What is there already is in `default`.

-- The same words in another space are another version, so a memory that moves takes nothing with it.
CREATE FUNCTION rumen.text_version(content text, space text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT md5(CASE WHEN space = 'default' THEN content ELSE md5(content) || space END)
$$;

ALTER TABLE rumen.documents ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.frequencies ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.vectors_local ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.vectors_openai ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.patterns ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.decisions ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.episodes ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.vaults ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.mentions ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.claims ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.entities ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.names ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.facts ADD space text NOT NULL DEFAULT 'default';
-- So that no insert can leave the space out.
ALTER TABLE rumen.documents ALTER space DROP DEFAULT;
ALTER TABLE rumen.frequencies ALTER space DROP DEFAULT;
ALTER TABLE rumen.vectors_local ALTER space DROP DEFAULT;
ALTER TABLE rumen.vectors_openai ALTER space DROP DEFAULT;
ALTER TABLE rumen.patterns ALTER space DROP DEFAULT;
ALTER TABLE rumen.decisions ALTER space DROP DEFAULT;
ALTER TABLE rumen.episodes ALTER space DROP DEFAULT;
ALTER TABLE rumen.vaults ALTER space DROP DEFAULT;
ALTER TABLE rumen.mentions ALTER space DROP DEFAULT;
ALTER TABLE rumen.claims ALTER space DROP DEFAULT;
ALTER TABLE rumen.entities ALTER space DROP DEFAULT;
ALTER TABLE rumen.names ALTER space DROP DEFAULT;
ALTER TABLE rumen.facts ALTER space DROP DEFAULT;

-- Other programs write to these too.
ALTER TABLE rumen_insights ADD COLUMN IF NOT EXISTS space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen_questions ADD COLUMN IF NOT EXISTS space text NOT NULL DEFAULT 'default';
ALTER TABLE doctrine_registry ADD COLUMN IF NOT EXISTS space text NOT NULL DEFAULT 'default';
INSERT INTO rumen.changes (object, added, undo)
SELECT name, false, format('ALTER TABLE IF EXISTS %s DROP COLUMN IF EXISTS space', name)
FROM unnest('{public.rumen_insights, public.rumen_questions, public.doctrine_registry}'::text[]) name;
CREATE INDEX IF NOT EXISTS idx_rumen_insights_space ON rumen_insights (space, created_at DESC);
CREATE INDEX IF NOT EXISTS idx_rumen_questions_space ON rumen_questions (space);
CREATE INDEX IF NOT EXISTS idx_doctrine_registry_space ON doctrine_registry (space);

-- Only on the outcome of `extract`, which is all that is left of a deleted memory.
ALTER TABLE rumen.outcomes ADD space text;

DROP INDEX rumen.documents_copies, rumen.documents_in_time, rumen.documents_in_project;
CREATE UNIQUE INDEX documents_copies ON rumen.documents (copy_key, project, space) WHERE kind = 'memory';
CREATE INDEX documents_in_time ON rumen.documents (space, kind, created_at, arrival) INCLUDE (id);
CREATE INDEX documents_in_project ON rumen.documents (project, space, kind, created_at) INCLUDE (id);
CREATE INDEX documents_of_kind ON rumen.documents (kind) WHERE kind IN ('session', 'doctrine');
ALTER TABLE rumen.frequencies DROP CONSTRAINT frequencies_pkey, ADD PRIMARY KEY (term, space);

DROP INDEX rumen.vectors_local_project, rumen.vectors_openai_project, rumen.vectors_local_notes, rumen.vectors_openai_notes;
CREATE INDEX vectors_local_project ON rumen.vectors_local (space, project);
CREATE INDEX vectors_openai_project ON rumen.vectors_openai (space, project);
CREATE INDEX vectors_local_notes ON rumen.vectors_local (space) WHERE kind = 'note';
CREATE INDEX vectors_openai_notes ON rumen.vectors_openai (space) WHERE kind = 'note';

CREATE INDEX patterns_space ON rumen.patterns (space, revision);
CREATE INDEX episodes_space ON rumen.episodes (space);
ALTER TABLE rumen.vaults DROP CONSTRAINT vaults_path_key, ADD UNIQUE (space, path);

DROP INDEX rumen.mentions_key, rumen.mentions_same_as, rumen.claims_subject, rumen.claims_object, rumen.names_hash;
CREATE INDEX mentions_key ON rumen.mentions (space, project, key, at);
CREATE INDEX mentions_same_as ON rumen.mentions (space, project, same_as) WHERE same_as IS NOT NULL;
CREATE INDEX claims_subject ON rumen.claims (space, project, subject);
CREATE INDEX claims_object ON rumen.claims (space, project, object);
CREATE INDEX names_hash ON rumen.names (hash, space);
ALTER TABLE rumen.names DROP CONSTRAINT names_pkey, ADD PRIMARY KEY (space, project, key);
CREATE INDEX facts_space ON rumen.facts (space);
