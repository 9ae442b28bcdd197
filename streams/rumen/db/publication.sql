-- name: existing
SELECT name FROM unnest(%(tables)s::text[]) name WHERE to_regclass(name) IS NOT NULL

-- name: published
SELECT schemaname || '.' || tablename AS name, ARRAY(SELECT unnest(attnames)::text ORDER BY 1) AS columns
FROM pg_publication_tables WHERE pubname = %(name)s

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
SELECT name FROM unnest(%(tables)s::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
WHERE NOT EXISTS (
    SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
    WHERE i.indrelid = c.oid AND i.indnkeyatts = 1 AND a.attname = 'id' AND i.indimmediate
      AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident ELSE false END)

-- name: files_changed
WITH named AS (SELECT to_regclass(name)::oid AS oid FROM unnest(%(tables)s::text[]) name),
present AS (SELECT ARRAY(
    SELECT relfilenode FROM pg_class
    WHERE oid = ANY (ARRAY(TABLE named UNION SELECT inhrelid FROM pg_inherits WHERE inhparent IN (TABLE named)))
    ORDER BY oid) AS files)
UPDATE rumen.installation SET table_files = files FROM present WHERE table_files <> files RETURNING true

-- name: create
CREATE PUBLICATION @{name} FOR TABLE @{tables}

-- name: set_tables
ALTER PUBLICATION @{name} SET TABLE @{tables}

-- name: add_table
SET LOCAL lock_timeout = '1s'; ALTER PUBLICATION @{name} ADD TABLE @{tables}

-- name: drop
DROP PUBLICATION IF EXISTS @{name}
