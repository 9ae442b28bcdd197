-- fragment: finished
-- Over `rumen.outcomes o`: nothing follows this outcome.
(o.stage = 'relate' OR (o.stage = 'extract' AND o.outcome = 'skipped'))

-- fragment: today
((now() AT TIME ZONE 'UTC')::date)

-- fragment: read_from_the_top
-- Ends a sorted subquery of which only the first rows will be read. It limits nothing, but the planner cannot know
-- that, and so takes an index in that order where it would otherwise sort every row.
LIMIT (SELECT NULL::bigint)

-- fragment: running_workers
-- Workers report every second.
(SELECT * FROM rumen.workers WHERE seen_at > now() - interval '8 seconds')

-- fragment: lease_is_free
-- Over a row whose `worker` holds its lease: that is nobody, the caller, or a worker whose heartbeat has stopped.
(worker IS NULL OR worker = %(worker)s OR worker NOT IN (SELECT w.id FROM @running_workers w))

-- fragment: awaits_scan
'its linked memories will soon be examined for doctrine'

-- fragment: space
-- The caller's. Every statement that serves a command, a route or a tool is confined by it.
-- Workers serve all spaces, so theirs go by the `space` of the rows that they handle.
(SELECT current_setting('rumen.space'))
-- fragment: named_table
-- Over a `name` that is `schema.table`, unquoted: the table, or NULL if there is none.
to_regclass(quote_ident(split_part(name, '.', 1)) || '.' || quote_ident(split_part(name, '.', 2)))

-- fragment: hides_rows
-- Over `pg_class c`: row-level security keeps some of its rows from this role.
-- A policy that lets this role see every row hides none, unless a restrictive one stands beside it.
(row_security_active(c.oid) AND NOT coalesce((
    SELECT bool_or(polcmd = '*' AND pg_get_expr(polqual, polrelid) = 'true') AND bool_and(polpermissive)
    FROM pg_policy WHERE polrelid = c.oid
     AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)
), false))

-- fragment: was_erased
-- The id `asked.id` was in a space that has been forgotten.
EXISTS (SELECT FROM rumen.erased WHERE mark = md5(asked.id::text)::uuid OFFSET 0)

-- fragment: stands_for_a_row
-- Over `rumen.outcomes`: the row was there when it was last handled. An index has these, by feed.
(stage IN ('extract', 'promote') AND hash NOT IN ('gone', 'settled'))

-- fragment: in_blocks
-- In a statement of `Pass.retention`, over the table that it deletes from.
(ctid >= %(first)s::tid AND ctid < %(end)s::tid)
