-- What it takes to hide and withdraw all that came from a source.

-- Runs a query only when its rows are needed. Until then, the tables that it names are not locked and need not exist.
CREATE FUNCTION rumen.when_needed(query text) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE query;
END $$;

-- The text that each source had when Rumen first saw an insight that something else wrote.
CREATE TABLE rumen.inherited_sources (
    insight      uuid NOT NULL,
    source       uuid NOT NULL,
    content_hash text NOT NULL,
    PRIMARY KEY (insight, source)
);

-- TRUNCATE gives a table a new file. These are the captured tables' files when a worker last looked.
ALTER TABLE rumen.installation ADD table_files oid[] NOT NULL DEFAULT '{}';

-- An edge that Rumen wrote, and has yet to delete.
ALTER TABLE rumen.owner_links ADD withdrawn boolean NOT NULL DEFAULT false;
CREATE INDEX owner_links_withdrawn ON rumen.owner_links (low) WHERE withdrawn;
UPDATE rumen.owner_links SET withdrawn = true
WHERE state = 'written' AND (SELECT count(*) FROM rumen.documents WHERE id IN (low, high)) < 2;

-- The wording of a doctrine that the commands, or the API, last showed.
CREATE TABLE rumen.shown_doctrine (
    id      uuid NOT NULL,
    surface text NOT NULL,
    version text NOT NULL,
    PRIMARY KEY (id, surface)
);

-- `noted`: its borrowings are recorded. `returned`: it was ratified, lost words, and is back for review.
ALTER TABLE rumen.doctrines ADD noted boolean NOT NULL DEFAULT false, ADD returned boolean NOT NULL DEFAULT false;

-- The words that a ratified doctrine or a written-back insight, the holder, may have taken from each source.
CREATE TABLE rumen.borrowings (
    -- An id, as the metadata of the holder's memory spells it.
    holder      text NOT NULL,
    source      uuid NOT NULL,
    version     text NOT NULL,
    is_doctrine boolean NOT NULL,
    -- What Rumen wrote from the source, and the source's own redacted text.
    written     text NOT NULL,
    source_text text NOT NULL DEFAULT '',
    -- The source may have gone, and the words have yet to be taken back.
    due         boolean NOT NULL DEFAULT false,
    PRIMARY KEY (holder, source)
);
CREATE INDEX borrowings_source ON rumen.borrowings (source);
CREATE INDEX borrowings_watched ON rumen.borrowings (holder) WHERE due OR is_doctrine;

INSERT INTO rumen.borrowings (holder, source, version, is_doctrine, written, source_text)
SELECT r.id, member.id, coalesce(member.version, ''), true,
       CASE WHEN member.id = ANY (coalesce(d.sources, r.cluster_member_ids))
            THEN concat_ws(E'\n\n', r.title, r.doctrine_text) ELSE '' END,
       coalesce((SELECT text FROM rumen.documents WHERE id = member.id), '')
FROM doctrine_registry r LEFT JOIN rumen.doctrines d USING (id),
     unnest(r.cluster_member_ids, r.member_content_hashes) member (id, version)
WHERE r.status = 'ratified' AND r.doctrine_text IS NOT NULL AND member.id IS NOT NULL
ON CONFLICT DO NOTHING;

-- The rest reads Mnestra's table, which a mapped store does not have.
DO $$ BEGIN IF current_setting('rumen.mapped', true) = 'true' THEN RETURN; END IF;

INSERT INTO rumen.inherited_sources
SELECT i.id, m.id, md5(m.content) FROM rumen_insights i JOIN public.memory_items m ON m.id = ANY (i.source_memory_ids)
WHERE NOT EXISTS (SELECT FROM rumen.patterns p WHERE p.id = i.id);

-- A source of these has gone already: the registry lost its text, and the memory kept it.
INSERT INTO rumen.borrowings (holder, source, version, is_doctrine, written)
SELECT r.id, r.id, '', true, m.content
FROM doctrine_registry r JOIN rumen.doctrines USING (id) LEFT JOIN rumen.decisions d USING (id)
JOIN public.memory_items m ON m.metadata ->> 'rumen_doctrine_registry_id' = r.id::text
WHERE r.status = 'ratified' AND r.doctrine_text IS NULL AND (d.id IS NULL OR d.memory_id = m.id)
ON CONFLICT DO NOTHING;

INSERT INTO rumen.borrowings (holder, source, version, is_doctrine, written, source_text, due)
SELECT w.id, source::uuid, coalesce(d.hash, ''), false,
       CASE WHEN md5(m.content) = w.text_hash THEN m.content
            ELSE coalesce((SELECT insight_text FROM rumen_insights WHERE id = w.id), '') END, '', true
FROM rumen.written_back w JOIN public.memory_items m ON m.id = w.memory_id
CROSS JOIN jsonb_array_elements_text(CASE WHEN jsonb_typeof(m.metadata -> 'source_memory_ids') = 'array'
                                          THEN m.metadata -> 'source_memory_ids' END) source
LEFT JOIN rumen.documents d ON d.id::text = source
WHERE source ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'
ON CONFLICT DO NOTHING;

-- A reworded doctrine kept no record of a member that it lost, so the closed memories are searched for its words.
WITH reworded AS MATERIALIZED (
    SELECT r.id, ARRAY(
        SELECT substr(r.doctrine_text, start, 40) FROM generate_series(1, length(r.doctrine_text) - 39, 10) start) AS parts
    FROM doctrine_registry r JOIN rumen.doctrines d USING (id) WHERE r.status = 'ratified' AND d.sources = '{}'),
closed AS MATERIALIZED (
    SELECT item.* FROM (SELECT '{}'::text[] AS privacy_tags) absent, LATERAL (
        SELECT id, content FROM public.memory_items
        WHERE NOT coalesce(metadata ?| '{rumen_doctrine_registry_id,rumen_insight_id}', false)
          AND source_type IN ('decision', 'architecture', 'preference', 'bug_fix')
          AND (archived OR cardinality(privacy_tags) > 0
               OR project IN (SELECT unnest(excluded_projects) FROM rumen.installation))) item)
INSERT INTO rumen.borrowings (holder, source, version, is_doctrine, written, source_text)
SELECT r.id, m.id, '', true, '', m.content FROM reworded r, closed m
WHERE EXISTS (SELECT FROM unnest(r.parts) part WHERE strpos(m.content, part) > 0)
ON CONFLICT DO NOTHING;

END $$;
