-- name: empty
BEGIN;
SET client_min_messages = warning;
-- Gives way to a session that stays in a transaction. In a deadlock, the other side does.
SET lock_timeout = '30s';
SET deadlock_timeout = '60s';
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'rumen';
-- The store's birth, with each token and webhook that it has now.
CREATE TEMPORARY TABLE present (attached_at timestamptz, ids uuid[]);
DO $$
DECLARE
    name text;
BEGIN
    BEGIN
        LOCK rumen.tokens, rumen.webhooks;
        INSERT INTO present
        SELECT attached_at, ARRAY(SELECT id FROM rumen.tokens UNION SELECT id FROM rumen.webhooks) FROM rumen.installation;
    EXCEPTION WHEN undefined_table OR invalid_schema_name THEN
        NULL;
    END;
    FOR name IN SELECT oid::regnamespace FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' LOOP
        EXECUTE format('DROP SCHEMA %s CASCADE', name);
    END LOOP;
END $$;
-- A dump takes it for granted.
CREATE SCHEMA public AUTHORIZATION pg_database_owner;
GRANT USAGE ON SCHEMA public TO PUBLIC

-- name: settle
-- They have gone, and their leases with them.
DELETE FROM rumen.workers;
-- Access that was taken away since the backup stays so. Another store knows nothing of that.
DELETE FROM rumen.tokens USING pg_temp.present JOIN rumen.installation USING (attached_at) WHERE id <> ALL (ids);
DELETE FROM rumen.webhooks USING pg_temp.present JOIN rumen.installation USING (attached_at) WHERE id <> ALL (ids)
