-- name: installed
SELECT name, table_name AS table, key, expressions FROM rumen.source

-- name: has_data
SELECT EXISTS (SELECT FROM rumen.outcomes) OR EXISTS (SELECT FROM rumen.source_keys)

-- name: forget_digests
-- Other expressions give other digests, which the next sweep records.
UPDATE rumen.source_keys SET digest = NULL
WHERE file IS NOT NULL AND (SELECT expressions <> %(expressions)s FROM rumen.source)

-- name: record
INSERT INTO rumen.source (name, table_name, key, expressions) VALUES (%(name)s, %(table)s, %(key)s, %(expressions)s)
ON CONFLICT (single) DO UPDATE
SET name = excluded.name, table_name = excluded.table_name, key = excluded.key, expressions = excluded.expressions

-- name: key_columns
-- In the order of the key's index. `type` is the widest that the index can look up, or NULL for one that is not a key's.
SELECT a.attname::text AS name,
       CASE WHEN base.typname IN ('int2', 'int4', 'int8') THEN 'bigint'
            WHEN base.typname IN ('text', 'varchar') THEN 'text'
            WHEN base.typname IN ('uuid', 'bpchar', 'citext') OR base.typtype = 'e' THEN base.oid::regtype::text END AS type
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_type base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
WHERE a.attrelid = to_regclass(%(table)s) AND a.attname = ANY (%(key)s) AND NOT a.attisdropped
ORDER BY (SELECT array_position(indkey::int2[], a.attnum) FROM pg_index
          WHERE indrelid = a.attrelid AND indisunique AND indnkeyatts = cardinality(%(key)s::text[])
          ORDER BY indisreplident DESC, indisprimary DESC LIMIT 1), a.attname

-- name: create_functions
-- The settings make a row read alike in every session, and keep one plan, which fits the table however it grows.
CREATE OR REPLACE FUNCTION rumen.mapped_row(jsonb, text[] DEFAULT '{text,project,space,created_at,type,live}')
RETURNS SETOF rumen.mapped_memory LANGUAGE plpgsql ROWS 1 COST 2000
SET search_path FROM CURRENT SET timezone = 'UTC' SET datestyle = 'ISO, MDY' SET lock_timeout = '100ms'
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS @{row};

CREATE OR REPLACE FUNCTION rumen.mapped_keys(jsonb, integer) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path FROM CURRENT AS @{keys};

CREATE OR REPLACE FUNCTION rumen.memories() RETURNS SETOF rumen.memory LANGUAGE sql STABLE AS @{memories}

-- name: row
-- The row with the key $1, as far as the fields $2 go. It raises nothing that is the row's fault.
-- The key '{}' reads no row, so an error with it is the mapping's. Readers then get that problem for every row, with
-- no id or digest. Whoever derives gets an error instead, or it would take all the rows for forgotten.
-- Rolling back the inner block gives up its locks, so the owner waits for one row at most, however long the caller runs.
-- Being volatile, it takes its snapshot after its lock: an older one would see a rewritten table as empty.
#variable_conflict use_column
DECLARE
    -- A column that has gone would be taken for a variable of its name, so these have names that no column has.
    rumen_row rumen.mapped_memory;
    rumen_read record;
    rumen_field text;
    rumen_misfit text;
BEGIN
    FOR rumen_attempt IN 1..300 LOOP
        BEGIN
            SELECT @{fields}, CASE WHEN 'turns_at' = ANY ($2) THEN @{turns_at} END AS turns_at
            INTO STRICT rumen_read FROM @{table} WHERE $1 <> '{}' AND (@{columns}) = (@{values}) AND @{key} = $1;
            RAISE SQLSTATE 'RU000';
        EXCEPTION
            WHEN SQLSTATE 'RU000' THEN
                rumen_row.text := rumen_read.text; rumen_row.project := rumen_read.project; rumen_row.space := rumen_read.space;
                rumen_row.created_at := rumen_read.created_at; rumen_row.type := rumen_read.type;
                rumen_row.live := rumen_read.live; rumen_row.turns_at := rumen_read.turns_at;
            WHEN no_data_found THEN
                IF row_security_active(to_regclass(@{table_name})) IS NOT TRUE THEN RETURN; END IF;
                SELECT 'row-level security hides rows from Rumen''s role' INTO rumen_misfit
                FROM pg_class c WHERE c.oid = to_regclass(@{table_name}) AND @hides_rows;
                EXIT;
            WHEN lock_not_available THEN
                -- An expression may read a second table. Waiting for it with this one locked could end in a deadlock.
                IF rumen_attempt = 300 THEN RAISE; END IF;
                IF $2 = '{}' THEN RETURN; END IF;
                CONTINUE;
            WHEN operator_intervention OR insufficient_resources OR transaction_rollback OR system_error THEN
                RAISE;
            WHEN OTHERS THEN
                IF @was_dropped THEN RETURN; END IF;
                rumen_misfit := CASE WHEN $1 = '{}' THEN SQLERRM ELSE (SELECT probe.problem FROM rumen.mapped_row('{}') probe) END;
                EXIT WHEN rumen_misfit IS NOT NULL;
                -- The server's message may quote the row.
                rumen_row.problem := format('Postgres error %s', SQLSTATE);
                IF cardinality($2) > 1 THEN
                    SELECT format('`%s` in the mapping fails on it (%s)', each_field, alone.problem) INTO rumen_field
                    FROM unnest($2) each_field, rumen.mapped_row($1, ARRAY[each_field]) alone
                    WHERE alone.problem IS NOT NULL LIMIT 1;
                    IF rumen_field IS NULL AND rumen_attempt < 3 THEN
                        -- The owner has just mended it.
                        rumen_row.problem := NULL;
                        CONTINUE;
                    END IF;
                    rumen_row.problem := coalesce(rumen_field, rumen_row.problem);
                    rumen_row.space := (SELECT alone.space FROM rumen.mapped_row($1, ARRAY['space']) alone);
                END IF;
        END;
        rumen_row.file := @{file};
        rumen_row.id := @{id};
        rumen_row.digest := md5(ROW(rumen_row.text, rumen_row.space)::text);
        RETURN NEXT rumen_row;
        RETURN;
    END LOOP;
    IF rumen_misfit IS NULL THEN RETURN; END IF;
    IF current_setting('rumen.deriving', true) = 'on' THEN RAISE SQLSTATE 'RU001' USING MESSAGE = rumen_misfit; END IF;
    rumen_row.problem := rumen_misfit;
    RETURN NEXT rumen_row;
END

-- fragment: was_dropped
-- `to_regclass` would fail without the right to use the schema. A table that was only renamed is still published.
NOT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE (n.nspname, c.relname) = (@{schema_and_name}))
AND NOT EXISTS (
    SELECT FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid JOIN pg_class c ON c.oid = r.prrelid
    WHERE p.pubname = (SELECT namespace FROM rumen.installation) AND c.relnamespace <> 'rumen'::regnamespace)

-- name: misfit
-- With no fields, it does not wait for the owner's lock.
SELECT problem FROM rumen.mapped_row('{}', '{}')

-- name: field
CASE WHEN '@{name}' = ANY ($2) THEN (
@{expression}
)::@{type} END AS @{name}

-- name: turns_at
-- The second at which `live` changes, if that comes within a day. The sweep is back at the row by then.
(SELECT (SELECT (SELECT min(rumen_at) FROM generate_series(rumen_minute - interval '59 seconds', rumen_minute, '1 second') rumen_at
                 WHERE @turned)
         FROM (SELECT min(rumen_at) AS rumen_minute
               FROM generate_series(rumen_period - interval '19 minutes', rumen_period, '1 minute') rumen_at WHERE @turned) closer)
 FROM (SELECT min(rumen_at) AS rumen_period
       FROM generate_series(now() + interval '20 minutes', now() + interval '1 day', '20 minutes') rumen_at WHERE @turned) rough)

-- fragment: turned
((
@{live_then}
)::boolean IS TRUE) <> ((
@{live}
)::boolean IS TRUE)

-- name: file
coalesce(pg_relation_filenode(to_regclass(@{table_name})), to_regclass(@{table_name})::oid)

-- name: key_as_id
-- The key may date from before the column was a UUID.
substring($1 ->> @{column} FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid

-- name: keys
-- The $2 keys that follow the key $1, or the first ones. It gives up its lock as `mapped_row` does.
DECLARE
    rumen_page jsonb[];
BEGIN
    BEGIN
        IF $1 IS NULL THEN
            rumen_page := ARRAY(SELECT @{key} FROM @{table} ORDER BY @{columns} LIMIT $2);
        ELSE
            rumen_page := ARRAY(SELECT @{key} FROM @{table} WHERE (@{columns}) > (@{values}) ORDER BY @{columns} LIMIT $2);
        END IF;
        RAISE SQLSTATE 'RU000';
    EXCEPTION WHEN SQLSTATE 'RU000' OR syntax_error_or_access_rule_violation OR invalid_schema_name THEN
        IF coalesce(cardinality(rumen_page), 0) < $2 THEN PERFORM FROM rumen.mapped_row('{}'); END IF;
        RETURN QUERY SELECT unnest(rumen_page);
    END;
END

-- name: memories
-- Ids come first, so that a filter or a join on them is an index lookup, and only those rows are read.
SELECT held.id, memory.*
FROM (SELECT id FROM rumen.own_memories UNION ALL SELECT id FROM rumen.source_keys) held, LATERAL (
    SELECT content, project, space, category, source_type, created_at, source_session_id, metadata, embedding,
           NULL::numeric,
           CASE WHEN archived THEN 'forgotten'
                WHEN superseded_by IS NOT NULL THEN 'superseded'
                WHEN NOT is_active THEN 'inactive'
                WHEN cardinality(privacy_tags) > 0 THEN 'tagged' END,
           NULL
    FROM rumen.own_memories WHERE id = held.id
    UNION ALL
    SELECT r.text, coalesce(nullif(r.project, ''), 'global'), known.space, NULL,
           CASE WHEN r.type IN (@{types}) THEN r.type ELSE @{untyped} END,
           coalesce(r.created_at, k.first_seen), NULL, '{}', NULL, NULL,
           CASE WHEN fault.problem IS NOT NULL THEN 'unreadable' WHEN r.live IS NOT TRUE THEN 'expired' END,
           fault.problem
    FROM rumen.source_keys k, rumen.mapped_row(k.key) r,
         LATERAL (SELECT CASE WHEN r.space ~ @not_blank AND length(r.space) <= @{longest_space} THEN r.space END AS space) known,
         LATERAL (SELECT CASE WHEN r.problem IS NOT NULL THEN r.problem
                              WHEN known.space IS NULL THEN 'its `space` is NULL, blank or over @{longest_space} characters'
                              WHEN r.text IS NULL OR r.text !~ @not_blank THEN 'its `text` is NULL or blank' END AS problem) fault
    WHERE k.id = held.id AND (k.file IS NULL OR k.file = r.file OR coalesce(k.digest = r.digest, true))
    OFFSET 0) memory

-- fragment: not_blank
-- What counts as white space depends on the database's locale.
'[^\s\u001c-\u001f\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'
