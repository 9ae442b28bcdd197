-- name: existing
SELECT name FROM unnest(%(tables)s::text[]) name WHERE @named_table IS NOT NULL

-- name: published
SELECT nspname || '.' || relname AS name,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (prattrs) ORDER BY attname)
           AS columns
FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid JOIN pg_class c ON c.oid = prrelid
JOIN pg_namespace n ON n.oid = relnamespace WHERE pubname = %(name)s

-- name: mapped
-- Postgres refuses UPDATE and DELETE on a published table, or partition, that has no replica identity.
-- From version 18 it also refuses them if the identity has a generated column.
WITH RECURSIVE mapped AS (
    SELECT name, key, @named_table::oid AS oid FROM (SELECT table_name AS name, key FROM rumen.source) s),
parts AS (
    SELECT oid FROM mapped
    UNION SELECT c.oid FROM parts JOIN pg_inherits ON inhparent = parts.oid JOIN pg_class c ON c.oid = inhrelid
          WHERE c.relispartition),
identities AS (
    SELECT array_agg(a.attname::text) AS columns, bool_or(a.attgenerated <> '') AS has_generated
    FROM parts JOIN pg_class c USING (oid)
    LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
        AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        AND (c.relreplident = 'f' OR a.attnum = ANY ((i.indkey::int2[])[:i.indnkeyatts - 1]))
    GROUP BY c.oid)
SELECT name, CASE
    WHEN c.oid IS NULL THEN 'it does not exist'
    WHEN c.relkind NOT IN ('r', 'p') OR c.relpersistence <> 'p' THEN 'it is a view, or unlogged'
    WHEN NOT pg_has_role(c.relowner, 'USAGE') THEN 'it belongs to another role'
    WHEN EXISTS (SELECT FROM identities WHERE NOT columns @> key
                 OR has_generated AND current_setting('server_version_num')::integer >= 180000)
        THEN format('its primary key or replica identity is not (%s)', array_to_string(key, ', ')) END AS obstacle
FROM mapped LEFT JOIN pg_class c USING (oid)

-- name: publication_exists
SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = %(name)s)

-- name: slot
-- Only privileged roles see a reader's state. A slot has no position while its making waits for open transactions.
SELECT active AND confirmed_flush_lsn IS NOT NULL AND EXISTS (
           SELECT FROM pg_stat_replication r
           WHERE r.pid = active_pid AND coalesce(r.state, 'streaming') IN ('catchup', 'streaming'))
       -- Its maker holds it for a moment after it has one.
       AND NOT EXISTS (SELECT FROM pg_stat_get_activity(active_pid) WHERE starts_with(query, 'CREATE_REPLICATION_SLOT'))
           AS streaming,
       coalesce(wal_status = 'lost', false) AS lost,
       coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::bigint AS bytes_behind
FROM pg_replication_slots WHERE slot_name = %(name)s AND database = current_database()

-- name: drop_slot
SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
WHERE slot_name = %(name)s AND database = current_database()

-- name: heartbeat
UPDATE rumen.pulse SET at = now()

-- name: all_visible
-- A transaction holds the lock on its own id until every new snapshot counts it as committed.
SELECT NOT EXISTS (
    SELECT FROM pg_locks
    WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted
      AND transactionid::text::bigint = ANY (%(transactions)s::bigint[]))

-- name: attached_as
SELECT namespace FROM rumen.installation

-- name: give_way
-- The owner's queries queue behind a statement that is waiting for a lock.
SET LOCAL lock_timeout = '5s'

-- name: unsafe
SELECT name FROM unnest(%(tables)s::text[]) name JOIN pg_class c ON c.oid = @named_table
WHERE NOT EXISTS (
    SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
    WHERE i.indrelid = c.oid AND i.indnkeyatts = 1 AND a.attname = 'id' AND i.indimmediate
      AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident ELSE false END)

-- name: files_changed
WITH named AS (SELECT @named_table::oid AS oid FROM unnest(%(tables)s::text[]) name),
present AS (SELECT ARRAY(
    SELECT relfilenode FROM pg_class
    WHERE oid = ANY (ARRAY(TABLE named UNION SELECT inhrelid FROM pg_inherits WHERE inhparent IN (TABLE named)))
    ORDER BY oid) AS files)
UPDATE rumen.installation SET table_files = files FROM present WHERE table_files <> files RETURNING true

-- name: create
CREATE PUBLICATION @{name} FOR TABLE @{tables} WITH (publish_via_partition_root)

-- name: set_tables
ALTER PUBLICATION @{name} SET TABLE @{tables}

-- name: add_table
SET LOCAL lock_timeout = '1s'; ALTER PUBLICATION @{name} ADD TABLE @{tables}

-- name: drop_table
SET LOCAL lock_timeout = '1s'; ALTER PUBLICATION @{name} DROP TABLE ONLY @{table}

-- name: drop
DROP PUBLICATION IF EXISTS @{name}
