-- name: existing
SELECT name FROM unnest(%(tables)s::text[]) name WHERE to_regclass(name) IS NOT NULL

-- name: published
SELECT schemaname || '.' || tablename AS name, ARRAY(SELECT unnest(attnames)::text ORDER BY 1) AS columns
FROM pg_publication_tables WHERE pubname = %(name)s

-- name: publication_exists
SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = %(name)s)

-- name: slot
SELECT active AND EXISTS (SELECT FROM pg_stat_replication r WHERE r.pid = active_pid
                          AND coalesce(r.state, 'streaming') IN ('catchup', 'streaming')) AS streaming,
       coalesce(wal_status = 'lost', false) AS lost,
       coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::bigint AS bytes_behind
FROM pg_replication_slots WHERE slot_name = %(name)s AND database = current_database()

-- name: drop_slot
SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
WHERE slot_name = %(name)s AND database = current_database()

-- name: all_visible
-- A transaction holds the lock on its own id until every new snapshot counts it as committed.
SELECT NOT EXISTS (
    SELECT FROM pg_locks
    WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted
      AND transactionid::text::bigint = ANY (%(transactions)s::bigint[]))
