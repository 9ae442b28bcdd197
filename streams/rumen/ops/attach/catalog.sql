-- name: server
SELECT current_setting('server_version_num')::int / 10000 AS version,
       quote_ident(current_database()) AS database,
       (SELECT oid::bigint FROM pg_database WHERE datname = current_database()) AS database_oid,
       quote_ident(current_user) AS role,
       pg_is_in_recovery() AS is_standby,
       current_setting('wal_level') AS wal_level,
       coalesce(current_setting('max_slot_wal_keep_size', true), '-1') AS slot_limit,
       current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots) AS free_slots,
       EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolreplication OR rolsuper)
                                       OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')) AS may_replicate,
       has_database_privilege(current_database(), 'CREATE') AS may_create,
       has_schema_privilege('public', 'CREATE') AS may_create_in_public,
       regexp_match(extversion, '^(\d+)\.(\d+)')::int[] AS vector_version,
       EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') AS vector_is_available,
       coalesce(has_schema_privilege(extnamespace, 'USAGE'), false) AS may_use_vector,
       extnamespace::regnamespace::text AS vector_schema,
       (SELECT count(*) > 0 AND NOT bool_or(relname = 'installation') FROM pg_class
        WHERE relnamespace = to_regnamespace('rumen')) AS schema_taken,
       (SELECT nspowner::regrole::text FROM pg_namespace WHERE nspname = 'rumen' AND NOT pg_has_role(nspowner, 'USAGE'))
           AS schema_owner
FROM (SELECT) one LEFT JOIN pg_extension ON extname = 'vector'

-- name: tables
SELECT CASE WHEN c.oid = %(mapped)s THEN format('%%s.%%I', relnamespace::regnamespace, relname) ELSE relname::text END
           AS name, relowner::regrole::text AS owner, pg_has_role(relowner, 'USAGE') AS is_owned,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
           AS columns,
       relforcerowsecurity AS is_forced,
       @hides_rows AS hides_rows
FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relname = ANY (%(names)s) OR c.oid = %(mapped)s
ORDER BY relname

-- name: route
SELECT pg_backend_pid() AS pid, quote_ident(current_user) AS role,
       concat_ws(' ', current_database(), extract(epoch FROM pg_postmaster_start_time())) AS identity

-- name: has_cron
SELECT true FROM pg_class
WHERE relnamespace = to_regnamespace('cron') AND relname = 'job'
  AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')

-- name: cron_jobs
SELECT jobname::text AS name, jobid AS id, command FROM cron.job WHERE active ORDER BY jobid

-- name: memories
-- Goes by stored sizes, so that no long text or vector is read. A vector takes 4 bytes a dimension and a header.
SELECT count(*) AS count, coalesce(sum(size), 0)::bigint AS characters, count(*) FILTER (WHERE reusable) AS reusable,
       coalesce(sum(size) FILTER (WHERE NOT reusable), 0)::bigint AS characters_to_embed
FROM (SELECT '{}'::text[] AS privacy_tags) absent, LATERAL (
    SELECT id, octet_length(content) AS size,
           coalesce(pg_column_size(embedding) BETWEEN 4 * 1536 AND 4 * 1536 + 8, false)
               AND coalesce(metadata ->> 'embedding_model', %(space)s) = %(space)s AS reusable
    FROM public.memory_items
    WHERE is_active AND NOT archived AND superseded_by IS NULL AND coalesce(cardinality(privacy_tags), 0) = 0
      AND project <> ALL (%(excluded)s::text[]) AND created_at >= coalesce(%(since)s::timestamptz, '-infinity')) m

-- name: unread
WHERE NOT EXISTS (SELECT FROM rumen.documents d WHERE d.id = m.id)
