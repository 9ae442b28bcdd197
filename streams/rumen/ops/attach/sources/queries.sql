-- name: relations
SELECT c.oid::bigint AS oid, nspname::text AS schema, nspname || '.' || relname AS name,
       format('%I.%I', nspname, relname) AS sql_name, relkind::text AS kind, relpersistence = 'p' AS is_logged,
       relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children,
       relreplident::text AS identity, has_schema_privilege(n.oid, 'USAGE') AS may_use_schema,
       has_table_privilege(c.oid, 'SELECT') AS may_read,
       coalesce(json_object_agg(attname, format_type(atttypid, NULL) ORDER BY attnum) FILTER (WHERE attnum > 0), '{}')
           AS columns,
       coalesce(array_agg(attname::text) FILTER (WHERE NOT attnotnull), '{}') AS nullable,
       coalesce(array_agg(attname::text) FILTER (WHERE attgenerated <> ''), '{}') AS generated
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$|rumen$)'
GROUP BY c.oid, n.oid, nspname, relname, relkind, relpersistence, relreplident
ORDER BY nspname <> 'public', 3

-- name: unique_indexes
SELECT quote_ident(c.relname) AS name, indisprimary AS is_primary, indisreplident AS is_identity,
       indpred IS NOT NULL AS is_partial, indimmediate AS is_immediate,
       ARRAY(SELECT attname::text FROM unnest(indkey) WITH ORDINALITY part (attnum, nth)
             JOIN pg_attribute USING (attnum) WHERE attrelid = indrelid AND nth <= indnkeyatts ORDER BY nth) AS columns
FROM pg_index JOIN pg_class c ON c.oid = indexrelid
WHERE indrelid = %(oid)s AND indisunique AND indisvalid AND indexprs IS NULL
ORDER BY NOT indisprimary, indpred IS NOT NULL

-- name: as_workers_read
SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, MDY'

-- name: stands_alone
-- Text that closes this CASE and goes on cannot also close the brackets in `type_of`.
EXPLAIN SELECT CASE WHEN true THEN @{expression} END FROM @{table}

-- name: is_of_one_row
-- WHERE takes no aggregate, window or set.
EXPLAIN SELECT FROM @{table} WHERE (@{expression}) IS NULL

-- name: type_of
SELECT format_type(base.oid, NULL) AS name, base.typcategory::text AS category
FROM pg_type own JOIN pg_type base ON base.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
WHERE own.oid = pg_typeof((SELECT (@{expression}) FROM @{table} LIMIT 0))

-- name: volatility
-- Postgres inlines a WITH query unless it calls a volatile function.
EXPLAIN (FORMAT JSON) WITH probe AS NOT MATERIALIZED (SELECT (@{expression}) FROM @{table}) SELECT FROM probe

-- name: mentioned_keys
-- In the JSON's text, which cannot fail to be read.
SELECT DISTINCT found[1] FROM @{table}, regexp_matches(@{column}::text, %(pattern)s, 'gi') found ORDER BY 1

-- name: prepare_trial
SELECT set_config('rumen.rows', %(rows)s, true), set_config('rumen.trial', %(trial)s, true)

-- name: try_each_row
DO $$
DECLARE
    part oid;
    place tid;
    failed text[] := '{}';
BEGIN
    FOR part, place IN EXECUTE current_setting('rumen.rows') LOOP
        BEGIN
            EXECUTE current_setting('rumen.trial') USING part, place;
        EXCEPTION WHEN OTHERS THEN
            failed := failed || concat(part, place);
        END;
    END LOOP;
    PERFORM set_config('rumen.failed', failed::text, true);
END $$

-- name: every_row
SELECT tableoid, ctid FROM @{table}

-- name: one_row
SELECT (@{expression}) FROM @{table} WHERE tableoid = $1 AND ctid = $2

-- name: failed_rows
SELECT unnest(current_setting('rumen.failed')::text[])

-- name: evaluate
SELECT count((@{expression})) FROM @{table}

-- name: indexed
SELECT count(*) FROM rumen.documents WHERE kind = 'memory'

-- name: count
SELECT count(*) FROM @{table}

-- fragment: read
(SELECT *, live AND has_text AND has_space AND project <> ALL (%(excluded)s::text[])
           AND coalesce(created_at >= %(since)s::timestamptz, true) AS counts
 FROM (SELECT json_build_object(@{key}) AS key, (@{text})::text AS text, (@{space})::text AS space,
              coalesce(nullif((@{project})::text, ''), 'global') AS project,
              (@{created_at})::timestamptz AS created_at, (@{live})::boolean AS live
       FROM @{table} WHERE concat(tableoid, ctid) <> ALL (%(unreadable)s::text[]) OFFSET 0) mapped,
      LATERAL (SELECT coalesce(text ~ '\S', false) AS has_text,
                      coalesce(space ~ '\S' AND length(space) <= 200, false) AS has_space) usable) read

-- name: totals
SELECT count(*) + cardinality(%(unreadable)s::text[]) AS rows, count(*) FILTER (WHERE counts) AS memories,
       count(DISTINCT space) FILTER (WHERE counts) AS spaces,
       coalesce(sum(octet_length(text)) FILTER (WHERE counts), 0)::bigint AS characters,
       count(*) FILTER (WHERE live AND NOT has_space) AS without_space,
       count(*) FILTER (WHERE live AND NOT has_text) AS without_text,
       mode() WITHIN GROUP (ORDER BY space) FILTER (WHERE counts) AS largest_space
FROM @read

-- name: sample
-- From as many spaces as the first rows have.
SELECT key, space, project, left(text, %(characters)s) AS text,
       CASE WHEN created_at BETWEEN '0002-01-01' AND '9998-01-01' THEN created_at END AS created_at
FROM (SELECT * FROM @read WHERE counts LIMIT 1000) first
ORDER BY row_number() OVER (PARTITION BY space), space LIMIT %(rows)s
