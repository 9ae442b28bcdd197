-- Any table as the source of memories. On Mnestra's tables, the three tables here stay empty.

-- The mapping that `rumen attach` installed.
CREATE TABLE rumen.source (
    single      boolean PRIMARY KEY DEFAULT true CHECK (single),
    name        text NOT NULL,
    -- `schema.table`, unquoted.
    table_name  text NOT NULL,
    key         text[] NOT NULL,
    expressions jsonb NOT NULL
);

-- The id that Rumen knows each row of that table by.
CREATE TABLE rumen.source_keys (
    id         uuid PRIMARY KEY,
    -- Each key column with its value.
    key        jsonb NOT NULL,
    first_seen timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- The table's file, and a hash of the row's text and space. When both differ, another row has taken the key.
    -- There is no file where the key is a UUID, which is the id itself.
    file       oid,
    digest     text
);
-- A key may be longer than an index entry.
CREATE UNIQUE INDEX source_keys_key ON rumen.source_keys (md5(key::text));

-- What people add through Rumen. The columns are those of the embedded memory_items, so the same statements write both.
CREATE TABLE rumen.own_memories (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    content           text NOT NULL,
    embedding         vector(1536),
    source_type       text NOT NULL DEFAULT 'fact',
    category          text,
    project           text NOT NULL DEFAULT 'global',
    space             text NOT NULL DEFAULT 'default',
    metadata          jsonb NOT NULL DEFAULT '{}',
    is_active         boolean NOT NULL DEFAULT true,
    archived          boolean NOT NULL DEFAULT false,
    superseded_by     uuid REFERENCES rumen.own_memories ON DELETE SET NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    updated_at        timestamptz NOT NULL DEFAULT now(),
    source_session_id text,
    source_agent      text,
    privacy_tags      text[] NOT NULL DEFAULT '{}',
    content_hash      text GENERATED ALWAYS AS (md5(content)) STORED
);
CREATE UNIQUE INDEX own_memories_active ON rumen.own_memories (content_hash, md5(project), space) WHERE is_active;
CREATE INDEX own_memories_inactive ON rumen.own_memories (content_hash) WHERE NOT is_active;
CREATE INDEX own_memories_superseded ON rumen.own_memories (superseded_by) WHERE superseded_by IS NOT NULL;

-- What `rumen.mapped_row` makes of a row of that table.
CREATE TYPE rumen.mapped_memory AS (
    id uuid, file oid, digest text, text text, project text, space text, created_at timestamptz, type text,
    live boolean, turns_at timestamptz, problem text
);

CREATE TYPE rumen.memory AS (
    id                uuid,
    content           text,
    project           text,
    space             text,
    category          text,
    source_type       text,
    created_at        timestamptz,
    source_session_id text,
    metadata          jsonb,
    embedding         vector,
    recall_boost      numeric,
    -- Why the store itself no longer counts it, or NULL.
    closed            text,
    -- What is wrong with a row that is closed as `unreadable`.
    problem           text
);

-- The store's memories. These are Mnestra's, and installing a mapping replaces the function.
-- The planner inlines it. A body that is a string makes no dependency, so it blocks no change to the table.
-- A column that this store lacks resolves to the one in `absent`, so an upgrade is seen at once.
SET LOCAL check_function_bodies = off;
CREATE FUNCTION rumen.memories() RETURNS SETOF rumen.memory LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT item.*
    FROM (SELECT '{}'::text[] AS privacy_tags, NULL::text AS source_session_id, NULL::numeric AS recall_boost,
                 'default'::text AS space) absent,
         LATERAL (
             SELECT id, content, project, space, category, source_type, created_at, source_session_id, metadata,
                    embedding, recall_boost,
                    CASE WHEN archived THEN 'forgotten'
                         WHEN superseded_by IS NOT NULL THEN 'superseded'
                         WHEN NOT is_active THEN 'inactive'
                         WHEN cardinality(privacy_tags) > 0 THEN 'tagged' END,
                    NULL::text
             FROM public.memory_items) item
$$;
SET LOCAL check_function_bodies TO DEFAULT;
