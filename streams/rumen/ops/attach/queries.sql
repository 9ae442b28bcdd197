-- name: read_only
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY

-- name: installation
SELECT namespace, nullif(since, '-infinity') AS since, embedder, owns_store FROM rumen.installation

-- name: record
UPDATE rumen.installation SET namespace = %(namespace)s, since = coalesce(%(since)s, since)

-- name: allow_heartbeats
GRANT USAGE ON SCHEMA rumen TO @{role}; GRANT SELECT, UPDATE ON rumen.pulse TO @{role}

-- name: slot_elsewhere
SELECT true FROM pg_replication_slots WHERE slot_name = %(name)s AND database IS DISTINCT FROM current_database()

-- name: drop_slot
SELECT pg_terminate_backend(active_pid, 3000), pg_drop_replication_slot(slot_name) FROM pg_replication_slots
WHERE slot_name = %(name)s AND database = current_database()

-- name: keep_workers_out
-- A worker reads this table before it writes to the owner's.
LOCK TABLE rumen.installation

-- name: changes
SELECT 'schema rumen, with all in it: dropped'
UNION ALL
SELECT string_agg(object, ', ' ORDER BY step) || ': dropped' FROM rumen.changes WHERE added HAVING count(*) > 0
UNION ALL
SELECT string_agg(DISTINCT object, ', ') || ': earlier columns, grants and row security restored' FROM rumen.changes
WHERE object NOT IN (SELECT object FROM rumen.changes WHERE added) HAVING count(*) > 0

-- name: drop_tables
DO $$
DECLARE
    steps text[] := ARRAY(SELECT undo FROM rumen.changes ORDER BY step DESC);
    step text;
BEGIN
    DROP SCHEMA rumen CASCADE;
    FOREACH step IN ARRAY steps LOOP
        EXECUTE step;
    END LOOP;
END $$;
