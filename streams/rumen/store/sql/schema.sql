-- name: installed
SELECT to_regclass('rumen.migrations') IS NOT NULL

-- name: has_memories
SELECT to_regclass('public.memory_items') IS NOT NULL AS found

-- name: owns_store
SELECT owns_store FROM rumen.installation

-- name: applied
SELECT name FROM rumen.migrations

-- name: begin_migration
-- One migration at a time; and give up rather than make the owner's queries queue behind our lock.
SELECT pg_advisory_xact_lock(hashtext('rumen migrations'));
SET LOCAL search_path = public, extensions;
SET LOCAL lock_timeout = '5s'

-- name: create_history
CREATE SCHEMA IF NOT EXISTS rumen;
CREATE TABLE rumen.migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())

-- name: record
INSERT INTO rumen.migrations (name) VALUES (%(name)s)

-- name: set_owned
UPDATE rumen.installation SET owns_store = %(owned)s
