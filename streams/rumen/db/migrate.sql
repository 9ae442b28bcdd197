-- name: server
SELECT 'SET LOCAL search_path = ' || concat_ws(', ', 'public', extnamespace::regnamespace) AS path_setter,
       coalesce((SELECT nspname <> ALL (current_schemas(true)) FROM pg_namespace WHERE oid = extnamespace), false)
           AS needs_path,
       pg_backend_pid() = %(greeted_by)s AS is_direct
FROM (SELECT) one LEFT JOIN pg_extension ON extname = 'vector'

-- name: installed
SELECT to_regclass('rumen.migrations') IS NOT NULL

-- name: has_memories
SELECT to_regclass('public.memory_items') IS NOT NULL AS found

-- name: owns_store
SELECT owns_store FROM rumen.installation

-- name: has_source
SELECT to_regclass('rumen.source') IS NOT NULL

-- name: is_mapped
SELECT true FROM rumen.source

-- name: say_mapped
SELECT set_config('rumen.mapped', %(mapped)s::text, true)

-- name: applied
SELECT name FROM rumen.migrations

-- name: begin_migration
-- One migration at a time; and give up rather than make the owner's queries queue behind our lock.
SELECT pg_advisory_xact_lock(hashtext('rumen migrations'));
SET LOCAL lock_timeout = '5s'

-- name: create_history
CREATE SCHEMA IF NOT EXISTS rumen;
CREATE TABLE rumen.migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
-- What Rumen has done outside its own schema, and how a purge takes each thing back.
CREATE TABLE rumen.changes (
    step   integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    object text NOT NULL,
    -- False for a change to something that was there before.
    added  boolean NOT NULL,
    undo   text NOT NULL
)

-- name: record
INSERT INTO rumen.migrations (name) VALUES (%(name)s)

-- name: set_owned
UPDATE rumen.installation SET owns_store = %(owned)s

-- name: public_objects
@public_objects

-- fragment: public_objects
-- Only under the names that Rumen uses, so that what the owner creates meanwhile is not taken for Rumen's.
SELECT o.type AS kind, o.identity AS name, found.oid,
       (SELECT (pg_identify_object(catalog, indrelid, 0)).identity FROM pg_index WHERE indexrelid = found.oid) AS indexed
FROM (SELECT tableoid AS catalog, oid, relname AS name, relnamespace AS schema FROM pg_class
      UNION ALL SELECT tableoid, oid, proname, pronamespace FROM pg_proc) found,
     pg_identify_object(catalog, oid, 0) o
WHERE found.schema = 'public'::regnamespace AND found.name ~ '^(idx_)?(rumen|doctrine)_'

-- name: record_added
-- An index on a table that Rumen added goes with that table.
INSERT INTO rumen.changes (object, added, undo)
SELECT name, true, concat_ws(' ', 'DROP', upper(kind), 'IF EXISTS', name) FROM (@public_objects) found
WHERE name <> ALL (%(before)s::text[])
  AND (indexed IS NULL OR indexed = ANY (%(before)s) AND indexed NOT IN (SELECT object FROM rumen.changes WHERE added))
ORDER BY oid

-- name: close
-- Supabase's default privileges open whatever is new to its web roles. This changes only what is not yet right.
DO $$
DECLARE
    web_roles oid[] := ARRAY(SELECT oid FROM pg_roles WHERE rolname IN ('anon', 'authenticated')) || 0::oid;
    memories regclass := coalesce((SELECT @named_table FROM (SELECT table_name AS name FROM rumen.source) mapped),
        CASE WHEN NOT current_setting('rumen.mapped')::boolean THEN to_regclass('public.memory_items') END);
    ours record;
    reader record;
    readers text;
BEGIN
    FOR ours IN
        SELECT * FROM (
            SELECT found.*, o.schema, o.identity AS name,
                   o.schema IS DISTINCT FROM 'public' OR o.identity IN (SELECT object FROM rumen.changes WHERE added)
                       AS added
            FROM (SELECT tableoid AS catalog, oid, 'TABLE' AS kind, relowner AS owner, relacl AS rights,
                         relkind IN ('r', 'p') AS has_rows, relrowsecurity AS secured, relnamespace AS namespace
                  FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
                  UNION ALL
                  SELECT tableoid, oid, 'ROUTINE', proowner, coalesce(proacl, acldefault('f', proowner)), false, false,
                         pronamespace
                  FROM pg_proc
                  UNION ALL
                  SELECT tableoid, oid, 'SCHEMA', nspowner, nspacl, false, false, oid
                  FROM pg_namespace WHERE nspname = 'rumen') found,
                 pg_identify_object(catalog, oid, 0) o
            WHERE namespace IN ('rumen'::regnamespace, 'public'::regnamespace)) named
        WHERE added OR name ~ '^public\.(rumen_(jobs|insights|questions)|doctrine_(registry|jobs))$'
    LOOP
        FOR reader IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name,
                   string_agg(privilege_type, ', ') AS rights
            FROM aclexplode(ours.rights) WHERE grantee = ANY (web_roles) GROUP BY grantee
        LOOP
            EXECUTE format('REVOKE ALL ON %s %s FROM %s', ours.kind, ours.name, reader.name);
            INSERT INTO rumen.changes (object, added, undo)
            SELECT ours.name, false, format('GRANT %s ON %s TO %s', reader.rights, ours.name, reader.name)
            WHERE NOT ours.added;
        END LOOP;

        CONTINUE WHEN ours.schema IS DISTINCT FROM 'public' OR NOT ours.has_rows OR ours.secured AND NOT ours.added;

        -- Outside readers connect as service_role or as the store's owner, who need not be this role.
        FOR reader IN
            SELECT oid::regrole AS name FROM pg_roles
            WHERE ours.added AND NOT has_table_privilege(oid, ours.oid, 'SELECT') AND (rolname = 'service_role'
               OR oid = (SELECT relowner FROM pg_class WHERE oid = memories))
        LOOP
            EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', ours.name, reader.name);
        END LOOP;
        IF NOT ours.secured THEN
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', ours.name);
            INSERT INTO rumen.changes (object, added, undo)
            SELECT ours.name, false, format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', ours.name)
            WHERE NOT ours.added;
        END IF;
        -- Whoever still holds a grant must not be left with no rows.
        SELECT string_agg(DISTINCT r.oid::regrole::text, ', ') INTO readers
        FROM pg_class c, aclexplode(c.relacl) a JOIN pg_roles r ON r.oid = a.grantee
        WHERE c.oid = ours.oid AND r.oid <> ours.owner AND NOT r.rolbypassrls AND NOT r.rolsuper
          AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = ours.oid AND polname = 'rumen_readers');
        IF readers IS NOT NULL THEN
            EXECUTE format('CREATE POLICY rumen_readers ON %s TO %s USING (true)', ours.name, readers);
            INSERT INTO rumen.changes (object, added, undo)
            SELECT ours.name, false, format('DROP POLICY IF EXISTS rumen_readers ON %s', ours.name)
            WHERE NOT ours.added;
        END IF;
    END LOOP;
END $$
