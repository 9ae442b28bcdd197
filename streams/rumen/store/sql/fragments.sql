-- name: memories
-- The owner's memories, with a hash of all that Rumen's work depends on. A recall bump leaves it alone.
-- A column that this store lacks resolves to the one in `absent`, so an upgrade is seen at once.
(SELECT item.*,
        md5(concat_ws('|', item.content_version, item.project, item.category, item.source_type, item.state,
                      extract(epoch FROM item.created_at))) AS hash
 FROM (SELECT '{}'::text[] AS privacy_tags, NULL::text AS source_session_id) absent,
      LATERAL (
          SELECT id, content, project, category, source_type, created_at, source_session_id, metadata, embedding,
                 octet_length(content) AS bytes,
                 CASE WHEN octet_length(content) <= 262144 THEN md5(content) END AS content_version,
                 CASE WHEN archived THEN 'forgotten'
                      WHEN superseded_by IS NOT NULL THEN 'superseded'
                      WHEN NOT is_active THEN 'inactive'
                      WHEN cardinality(privacy_tags) > 0 THEN 'tagged'
                      WHEN project = ANY ((SELECT excluded_projects FROM rumen.installation)::text[])
                          THEN 'excluded'
                      WHEN created_at < (SELECT since FROM rumen.installation) THEN 'early'
                      ELSE 'open' END AS state
          FROM public.memory_items) item)

-- name: today
((now() AT TIME ZONE 'UTC')::date)

-- name: running_workers
-- Workers report every two seconds.
(SELECT * FROM rumen.workers WHERE seen_at > now() - interval '8 seconds')
