-- fragment: excluded_projects
((SELECT excluded_projects FROM rumen.installation)::text[])

-- fragment: private_projects
-- Also those that this process alone excludes, of which no worker may have heard yet.
(@excluded_projects || ARRAY(
    SELECT json_array_elements_text(nullif(current_setting('rumen.exclude_projects', true), '')::json)))

-- fragment: is_about_project
-- Over a row with `projects`. True if no project is asked for.
(%(project)s::text IS NULL OR %(project)s::text = ANY (projects))

-- fragment: absent_columns
-- A column that this store's memory_items lacks resolves to the one here, so an upgrade is seen at once.
(SELECT '{}'::text[] AS privacy_tags, NULL::text AS source_session_id, 'default'::text AS space) absent

-- fragment: memories
-- The store's memories, with a hash of all that Rumen's work depends on. A recall bump leaves it alone.
-- `rumen.memories()` reads Mnestra's table, or else a mapped table and Rumen's own: see installing.sql.
-- Lessons that were quoted from conversations count too.
(SELECT item.*,
        md5(concat_ws('|', item.content_hash, item.project, item.category, item.source_type, item.state,
                      extract(epoch FROM item.created_at), item.problem)) AS hash
 FROM (SELECT stored.*, rumen.text_version(content, space) AS content_hash,
              CASE WHEN closed IS NOT NULL THEN closed
                   WHEN project = ANY (@excluded_projects) THEN 'excluded'
                   WHEN created_at < (SELECT since FROM rumen.installation) THEN 'early'
                   ELSE 'open' END AS state
       FROM (SELECT * FROM rumen.memories()
             UNION ALL
             SELECT id, text, project, space, NULL::text, 'quoted_lesson'::text, created_at, NULL::text, '{}'::jsonb,
                    NULL::vector, NULL::numeric,
                    CASE WHEN NOT EXISTS (SELECT FROM rumen.documents WHERE id = turn OFFSET 0) THEN 'forgotten' END,
                    NULL::text
             FROM rumen.lessons) stored
       WHERE @none_left_out OR NOT EXISTS (SELECT FROM rumen.left_out WHERE mark = @memory_mark OFFSET 0)) item)

-- fragment: none_left_out
(SELECT NOT EXISTS (SELECT FROM rumen.left_out))

-- fragment: memory_mark
-- What names the owner's row `stored` in rumen.left_out, until its text changes. A mapped row that is there has no id.
md5(stored.id || rumen.text_version(stored.content, stored.space))::uuid

-- fragment: row_mark
-- The same for the row `r` of a mapped table, which has the key `key`.
md5(key::text || r.digest)::uuid

-- fragment: session_mark
md5(concat(session.id, session.summary))::uuid

-- fragment: keys
-- What the caller knows a memory by, where that is not its id.
(SELECT id, key FROM rumen.source_keys UNION ALL SELECT id, key FROM rumen.lessons)

-- fragment: recall_boost
-- Of a document `d`.
(SELECT recall_boost::float8 FROM rumen.memories() stored WHERE stored.id = d.id AND NOT EXISTS (SELECT FROM rumen.source))

-- fragment: closed
-- Not by `state`, in which being superseded or inactive hides a tag.
-- Sessions are in the default space. The embedded store has an index for the first branch.
(SELECT item.* FROM @absent_columns, LATERAL (
     SELECT content, source_type, source_session_id FROM public.memory_items
     WHERE (archived OR privacy_tags <> '{}') AND space = 'default'
     UNION ALL
     SELECT content, source_type, source_session_id FROM public.memory_items
     WHERE cardinality(@excluded_projects) > 0 AND project = ANY (@excluded_projects) AND space = 'default'
 ) item) closed

-- fragment: sessions
-- A column that this store lacks resolves to the one in `absent`, where '-infinity' means "no such column".
-- `hidden` is no part of the hash: un-hiding a summary need not reprocess its session.
(SELECT session.*,
        md5(concat_ws('|', md5(session.summary), session.project, session.session_id, session.state,
                      extract(epoch FROM session.ended_at))) AS hash,
        coalesce(md5(session.summary) IN (SELECT md5(content) FROM @closed)
                 OR session.session_id IN (SELECT source_session_id FROM @closed
                                           WHERE source_type = 'session_summary'), false) AS hidden
 FROM (SELECT NULL::text AS session_id, NULL::vector AS summary_embedding, '{}'::jsonb AS metadata,
              3 AS messages_count, '-infinity'::timestamptz AS ended_at,
              '-infinity'::timestamptz AS rumen_processed_at) absent,
      LATERAL (
          SELECT id, session_id, project, summary, summary_embedding, metadata, created_at, rumen_processed_at,
                 coalesce(nullif(ended_at, '-infinity'), created_at) AS ended_at,
                 CASE WHEN project = ANY (@excluded_projects) THEN 'excluded'
                      WHEN ended_at IS NULL THEN 'running'
                      WHEN greatest(ended_at, created_at) < (SELECT since FROM rumen.installation) THEN 'early'
                      WHEN coalesce(messages_count, 0) < 3 THEN 'short'
                      WHEN summary IS NULL OR summary = '' THEN 'blank'
                      ELSE 'open' END AS state
          FROM public.memory_sessions) session
 WHERE @none_left_out OR NOT EXISTS (SELECT FROM rumen.left_out WHERE mark = @session_mark OFFSET 0))

-- fragment: is_memory
-- Over a document `d`: it is the text of a row of memory_items.
(d.kind IN ('memory', 'summary') OR d.source_type = 'doctrine')

-- fragment: intact
-- The one test of a source, over `origin (id, version)`: the store still holds it, in that version and not private.
-- A version is the hash of a row or of a memory's text, or NULL if it is not known.
(CASE WHEN EXISTS (
          SELECT FROM @memories m
          WHERE m.id = origin.id AND m.state IN ('open', 'early') AND m.project <> ALL (@private_projects)
            AND (origin.version IS NULL OR origin.version = m.hash OR origin.version = m.content_hash) OFFSET 0)
          THEN true
      WHEN EXISTS (SELECT FROM rumen.documents WHERE id = origin.id AND kind = 'session' OFFSET 0)
          THEN concat(origin.id, origin.version) IN (SELECT * FROM rumen.when_needed($sessions$
              SELECT concat(id, hash) FROM @sessions s JOIN rumen.documents d USING (id, hash)
              WHERE d.kind = 'session' AND NOT s.hidden AND s.project <> ALL (@private_projects) $sessions$))
      ELSE false END)

-- fragment: indexed_origins
-- Over `made (id, sources)`: its sources, and its members if it is an insight, in the versions that were indexed.
-- One that has left the index matches nothing. A turn or a note has no row in the store to compare with.
(SELECT source.id, coalesce(d.hash, '') AS version
 FROM (SELECT unnest(made.sources) UNION SELECT id FROM rumen.members WHERE pattern_id = made.id) source (id)
 LEFT JOIN LATERAL (SELECT id, kind, source_type, hash FROM rumen.documents WHERE id = source.id OFFSET 0) d ON true
 WHERE d.id IS NULL OR @is_memory OR d.kind = 'session')

-- fragment: document_is_intact
-- Over a document `d`: it and all that it came from are intact.
(d.project <> ALL (@private_projects) AND NOT EXISTS (
    SELECT FROM (SELECT d.id, d.id || d.sources AS sources) made, LATERAL @indexed_origins origin WHERE NOT @intact)
 AND (d.source_type IS DISTINCT FROM 'doctrine' OR NOT EXISTS (
     SELECT FROM rumen.memories() held WHERE held.id = d.id AND @outlives_a_source OFFSET 0)))

-- fragment: borrowing_is_intact
-- Over `rumen.borrowings b`.
(SELECT @intact FROM (SELECT b.source AS id, b.version) origin)

-- fragment: outlives_a_source
-- Over a row `held` of memory_items: Rumen wrote it, with words from a source that has gone.
EXISTS (SELECT FROM rumen.borrowings b
        WHERE holder = coalesce(held.metadata ->> 'rumen_doctrine_registry_id', held.metadata ->> 'rumen_insight_id')
          AND NOT @borrowing_is_intact OFFSET 0)

-- fragment: space_of_id
-- The space of whatever has the id `named.id`. NULL if nothing has, or only a row of Mnestra's other tables.
coalesce((SELECT space FROM @memories m WHERE id = named.id),
         (SELECT space FROM rumen.documents WHERE id = named.id),
         (SELECT space FROM rumen.patterns WHERE id = named.id),
         (SELECT space FROM rumen.episodes WHERE id = named.id),
         (SELECT e.space FROM rumen.turns t JOIN rumen.episodes e ON e.id = t.episode_id WHERE t.id = named.id),
         (SELECT d.space FROM rumen.passages p JOIN rumen.documents d ON d.id = p.sources[1] WHERE p.id = named.id),
         (SELECT space FROM public.rumen_insights WHERE id = named.id),
         (SELECT space FROM public.rumen_questions WHERE id = named.id),
         (SELECT space FROM public.doctrine_registry WHERE id = named.id),
         (SELECT space FROM rumen.outcomes WHERE id = named.id AND stage = 'extract'))
