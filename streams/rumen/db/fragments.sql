-- name: memories
-- The owner's memories, with a hash of all that Rumen's work depends on. A recall bump leaves it alone.
-- A column that this store lacks resolves to the one in `absent`, so an upgrade is seen at once.
(SELECT item.*,
        md5(concat_ws('|', item.content_hash, item.project, item.category, item.source_type, item.state,
                      extract(epoch FROM item.created_at))) AS hash
 FROM (SELECT '{}'::text[] AS privacy_tags, NULL::text AS source_session_id) absent,
      LATERAL (
          SELECT id, content, project, category, source_type, created_at, source_session_id, metadata, embedding,
                 md5(content) AS content_hash,
                 CASE WHEN archived THEN 'forgotten'
                      WHEN superseded_by IS NOT NULL THEN 'superseded'
                      WHEN NOT is_active THEN 'inactive'
                      WHEN cardinality(privacy_tags) > 0 THEN 'tagged'
                      WHEN project = ANY (@excluded_projects)
                          THEN 'excluded'
                      WHEN created_at < (SELECT since FROM rumen.installation) THEN 'early'
                      ELSE 'open' END AS state
          FROM public.memory_items) item)

-- name: sessions
-- A column that this store lacks resolves to the one in `absent`, where '-infinity' means "no such column".
-- `hidden` is no part of the hash: a summary that is let out again speaks for its session by itself.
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
          FROM public.memory_sessions) session)

-- name: closed
-- Not by `state`, in which being superseded or inactive hides a tag.
(SELECT item.* FROM (SELECT '{}'::text[] AS privacy_tags, NULL::text AS source_session_id) absent, LATERAL (
     SELECT content, source_type, source_session_id FROM public.memory_items
     WHERE archived OR cardinality(privacy_tags) > 0 OR project = ANY (@excluded_projects)) item) closed

-- name: finished
-- Over `rumen.outcomes o`: nothing follows this outcome.
(o.stage = 'relate' OR (o.stage = 'extract' AND o.outcome = 'skipped'))

-- name: today
((now() AT TIME ZONE 'UTC')::date)

-- name: incarnation
-- Changes with any restore, which either restarts Postgres or writes the table to a new file.
(extract(epoch FROM pg_postmaster_start_time()) || '/' || pg_relation_filenode('rumen.ledger'))

-- name: running_workers
-- Workers report every second.
(SELECT * FROM rumen.workers WHERE seen_at > now() - interval '8 seconds')

-- name: lease_is_free
-- Over a row whose `worker` holds its lease: that is nobody, the caller, or a worker whose heartbeat has stopped.
(worker IS NULL OR worker = %(worker)s OR worker NOT IN (SELECT w.id FROM @running_workers w))

-- name: awaits_scan
'its cluster is scanned when the doctrine window closes'

-- name: why_parked
-- Over a decision `d`.
(SELECT reason FROM rumen.queue queued WHERE queued.id = d.id AND queued.kind = 'decision' AND queued.parked)

-- name: in_scope
-- Over a document or vector `d` and a query `q`.
(d.kind = ANY (%(kinds)s::text[]) AND (%(project)s::text IS NULL OR d.project = %(project)s)
 AND (d.created_at, d.arrival) < (q.before_at, q.before_arrival)
 AND (d.created_at, d.arrival) > (q.after_at, q.after_arrival)
 AND d.id <> ALL (%(without)s::uuid[]))

-- name: abandoned
-- Over `rumen.tasks t`: its call's lease has run out, or the worker that was making it has died.
(t.call IS NOT NULL AND (t.due_at < now() OR (t.state = 'running' AND NOT EXISTS (
    SELECT FROM @running_workers w WHERE w.id = t.worker))))

-- name: batch_indexed_at
(SELECT max(at) FROM rumen.outcomes WHERE id = ANY (%(batch)s) AND stage = 'index')

-- name: excluded_projects
((SELECT excluded_projects FROM rumen.installation)::text[])

-- name: episodes
(SELECT *, CASE WHEN messages IS NULL THEN 'forgotten'
                WHEN project = ANY (@excluded_projects) THEN 'excluded'
                ELSE 'open' END AS state
 FROM rumen.episodes)

-- name: as_of
(coalesce(%(as_of)s::timestamptz, now()))

-- name: standing_facts
-- A forget or an exclusion counts here before a worker has acted on it. A fact's text holds the names of both its ends.
(SELECT * FROM (
     SELECT id, project, subject, predicate, object, text, t_valid, t_invalid,
            ARRAY(SELECT source FROM unnest(sources) source
                  WHERE @source_stands) AS sources
     FROM rumen.facts) standing
 WHERE sources <> '{}' AND NOT EXISTS (
     SELECT FROM rumen.entities e WHERE e.id IN (subject, object) AND NOT @name_stands OFFSET 0))

-- name: standing_mentions
-- Of the entity `e`.
(SELECT m.* FROM rumen.names n JOIN rumen.mentions m USING (project, key)
 WHERE n.entity_id = e.id AND @source_stands)

-- name: name_stands
EXISTS (SELECT FROM @standing_mentions m WHERE lower(m.name) = lower(e.name) OFFSET 0)

-- name: shown_name
-- Of the entity `e`: its name, or another if every source of that one has gone.
(CASE WHEN @name_stands THEN e.name ELSE (SELECT min(m.name) FROM @standing_mentions m) END)

-- name: fact_is_valid
-- Over a fact `f`.
(f.t_valid <= @as_of AND coalesce(f.t_invalid, 'infinity') > @as_of)

-- name: last_mention
-- Of the entity `e`, by then. One with a summary comes before the others of its moment.
(SELECT m.* FROM rumen.names alias, LATERAL (
     SELECT at, source, summary FROM rumen.mentions
     WHERE project = alias.project AND key = alias.key AND at <= @as_of AND @source_stands
     ORDER BY at DESC, summary DESC, source LIMIT 1) m
 WHERE alias.entity_id = e.id ORDER BY m.at DESC, m.summary DESC, m.source LIMIT 1)

-- name: is_memory
-- Over a document `d`: it is the text of a row of memory_items.
(d.kind IN ('memory', 'summary') OR d.source_type = 'doctrine')

-- name: searched
-- Over a document or vector `d`.
(d.kind = ANY (%(kinds)s::text[]) AND (%(projects)s::text[] IS NULL OR d.project = ANY (%(projects)s::text[]))
 AND (%(as_of)s::timestamptz IS NULL OR d.created_at <= %(as_of)s))

-- name: private_projects
-- Also those that this process alone excludes, of which no worker may have heard yet.
(@excluded_projects || ARRAY(
    SELECT json_array_elements_text(nullif(current_setting('rumen.exclude_projects', true), '')::json)))

-- name: intact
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

-- name: indexed_origins
-- Over `made (id, sources)`: its sources, and its members if it is an insight, in the versions that were indexed.
-- One that has left the index matches nothing. A turn or a note has no row in the store to compare with.
(SELECT source.id, coalesce(d.hash, '') AS version
 FROM (SELECT unnest(made.sources) UNION SELECT id FROM rumen.members WHERE pattern_id = made.id) source (id)
 LEFT JOIN LATERAL (SELECT id, kind, source_type, hash FROM rumen.documents WHERE id = source.id OFFSET 0) d ON true
 WHERE d.id IS NULL OR @is_memory OR d.kind = 'session')

-- name: stands
-- Over a document `d`: it and all that it came from are intact.
(d.project <> ALL (@private_projects) AND NOT EXISTS (
    SELECT FROM (SELECT d.id, d.id || d.sources AS sources) made, LATERAL @indexed_origins origin WHERE NOT @intact)
 AND (d.source_type IS DISTINCT FROM 'doctrine' OR NOT EXISTS (
     SELECT FROM public.memory_items held WHERE held.id = d.id AND @outlives_a_source OFFSET 0)))

-- name: source_stands
-- Over the id `source` of a turn or a memory.
EXISTS (SELECT FROM rumen.documents d WHERE d.id = source AND d.project <> ALL (@private_projects)
          AND (d.kind = 'turn' OR (SELECT @intact FROM (SELECT d.id, d.hash AS version) origin)) OFFSET 0)

-- name: insight_stands
-- Over an insight `i`. One with no pattern is the original Rumen's, and its sources need not be indexed.
(CASE WHEN EXISTS (SELECT FROM rumen.patterns WHERE id = i.id)
      THEN NOT EXISTS (
          SELECT FROM (SELECT i.id, i.source_memory_ids AS sources) made, LATERAL @indexed_origins origin
          WHERE NOT @intact)
      ELSE NOT i.projects && @private_projects AND NOT EXISTS (
          SELECT FROM (SELECT id, (SELECT content_hash FROM rumen.inherited_sources WHERE insight = i.id AND source = id)
                       FROM unnest(i.source_memory_ids) id) origin (id, version)
          WHERE NOT @intact) END)

-- name: decision_stands
-- Over `rumen.decisions d`: its memory, if it has one, is as the person wrote it.
(d.memory_id IS NULL OR (SELECT @intact FROM (SELECT d.memory_id AS id, d.content_hash AS version) origin))

-- name: question_stands
-- Over `rumen.questions q`.
NOT EXISTS (SELECT FROM unnest(q.sources, array_replace(q.content_hashes, NULL, '')) origin (id, version)
            WHERE NOT @intact)

-- name: lost_members
-- Over `doctrine_registry r`: the members that are no longer as they joined.
ARRAY(SELECT id FROM unnest(r.cluster_member_ids, r.member_content_hashes) origin (id, version)
      WHERE id IS NOT NULL AND NOT @intact)

-- name: doctrine
-- The registry as it will be once a worker has caught up, by the rules of `features/doctrine/feature.py`.
(SELECT r.id, r.occurrence_count, r.rejection_reason, r.created_at, r.updated_at, @why_parked AS parked,
        CASE WHEN is_erased AND r.status = 'drafted' OR is_returning AND r.status = 'ratified' THEN 'candidate'
             ELSE r.status END AS status,
        CASE WHEN NOT is_erased THEN r.title END AS title,
        CASE WHEN NOT is_erased THEN r.doctrine_text END AS text,
        CASE WHEN is_erased THEN '[]' ELSE r.evidence END AS evidence,
        CASE WHEN is_erased THEN '{}' ELSE r.trigger_hints END AS trigger_hints,
        CASE WHEN NOT is_erased THEN d.memory_id END AS memory_id,
        CASE WHEN lost = '{}' THEN r.projects
             ELSE ARRAY(SELECT DISTINCT project FROM rumen.documents WHERE id = ANY (kept)) END AS projects,
        kept AS source_memory_ids
 FROM public.doctrine_registry r LEFT JOIN rumen.doctrines noted USING (id) LEFT JOIN rumen.decisions d USING (id),
      LATERAL (SELECT @lost_members AS lost, EXISTS (
          SELECT FROM rumen.borrowings b WHERE holder = r.id::text AND NOT @borrowing_stands) AS is_returning
          OFFSET 0) losses,
      LATERAL (SELECT ARRAY(SELECT id FROM unnest(r.cluster_member_ids) id WHERE id <> ALL (lost)) AS kept,
                      lost && coalesce(noted.sources, lost) OR is_returning OR NOT @decision_stands AS is_erased
               OFFSET 0) effects
 WHERE (noted.own AND NOT noted.returned AND r.status IN ('candidate', 'drafted')
        AND lost <> '{}' AND cardinality(kept) < 3) IS NOT TRUE)

-- name: borrowing_stands
-- Over `rumen.borrowings b`.
(SELECT @intact FROM (SELECT b.source AS id, b.version) origin)

-- name: outlives_a_source
-- Over a row `held` of memory_items: Rumen wrote it, with words from a source that has gone.
EXISTS (SELECT FROM rumen.borrowings b
        WHERE holder = coalesce(held.metadata ->> 'rumen_doctrine_registry_id', held.metadata ->> 'rumen_insight_id')
          AND NOT @borrowing_stands OFFSET 0)

-- name: is_dismissed
-- Over an insight `i`: a person has dismissed it, or one that it is like.
EXISTS (SELECT FROM rumen.dismissed WHERE id IN (i.id, (SELECT like_id FROM rumen.patterns WHERE id = i.id)))

-- name: is_news
-- Over an insight `i`: it belongs in the briefing.
(NOT i.acted_upon AND NOT @is_dismissed
 AND NOT EXISTS (SELECT FROM rumen.patterns WHERE id = i.id AND kind = 'duplicate'))
