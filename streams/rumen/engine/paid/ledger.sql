-- fragment: incarnation
-- Changes with any restore, which either restarts Postgres or writes the table to a new file.
(extract(epoch FROM pg_postmaster_start_time()) || '/' || pg_relation_filenode('rumen.ledger'))

-- name: today
SELECT day, incarnation, reconciled_in IS NOT DISTINCT FROM incarnation AS reconciled,
       coalesce(unreported_usd, 0) AS unreported_usd, coalesce(refused_usd, '{}') AS refused_usd,
       coalesce(calls, 0) AS calls, coalesce(bulk_calls, 0) AS bulk_calls,
       coalesce(usd, 0) AS usd, coalesce(bulk_usd, 0) AS bulk_usd
FROM (SELECT @today AS day, @incarnation AS incarnation) today LEFT JOIN rumen.ledger USING (day)

-- name: shares
-- `min` and `max` each read one entry of an index.
SELECT asked.space, own.*,
       coalesce(asked.space <> ANY ((SELECT ARRAY[min(space), max(space)] FROM rumen.documents)::text[]), false) AS contested,
       (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM rumen.spend, jsonb_each(refused_usd)
        WHERE day = @today AND space = asked.space) AS refused_usd
FROM unnest(%(spaces)s::text[]) asked (space), LATERAL (
    SELECT coalesce(sum(calls), 0) AS calls, coalesce(sum(bulk_calls), 0) AS bulk_calls,
           coalesce(sum(usd), 0) AS usd, coalesce(sum(bulk_usd), 0) AS bulk_usd
    FROM rumen.spend WHERE day = @today AND space = asked.space) own

-- name: raise_to
INSERT INTO rumen.ledger AS old (day, calls, bulk_calls, usd, bulk_usd, reconciled_in)
VALUES (%(day)s, %(calls)s, %(bulk_calls)s, %(usd)s, %(bulk_usd)s, %(reconciled_in)s)
ON CONFLICT (day) DO UPDATE
SET calls = greatest(old.calls, excluded.calls), bulk_calls = greatest(old.bulk_calls, excluded.bulk_calls),
    usd = greatest(old.usd, excluded.usd), bulk_usd = greatest(old.bulk_usd, excluded.bulk_usd),
    unreported_usd = greatest(old.unreported_usd - %(reported_usd)s, 0),
    reconciled_in = coalesce(excluded.reconciled_in, old.reconciled_in)

-- name: note_refusal
UPDATE rumen.ledger SET refused_usd = refused_usd || jsonb_build_object(%(lane)s::text, %(usd)s::text)
WHERE day = @today

-- name: note_refusal_of_space
UPDATE rumen.spend SET refused_usd = refused_usd || jsonb_build_object(%(lane)s::text, %(usd)s::text)
WHERE day = @today AND space = %(space)s

-- name: open_day
-- Locks the row, so that the share which is read next stands until the commit.
INSERT INTO rumen.ledger (day) VALUES (@today) ON CONFLICT (day) DO UPDATE SET calls = 0 WHERE false

-- name: reserve
-- A cap binds only what the charge adds to: live work is not stopped by the bulk share.
WITH reserved AS (
    UPDATE rumen.ledger
    SET calls = calls + %(calls)s, bulk_calls = bulk_calls + %(bulk_calls)s,
        usd = usd + %(usd)s, bulk_usd = bulk_usd + %(bulk_usd)s
    WHERE day = @today AND (reconciled_in = @incarnation OR NOT %(in_worker)s)
      AND (%(calls)s = 0 OR calls + %(calls)s <= %(max_calls)s)
      AND (%(bulk_calls)s = 0 OR bulk_calls + %(bulk_calls)s <= %(max_bulk_calls)s)
      AND (%(usd)s = 0 OR usd + %(usd)s <= %(max_usd)s)
      AND (%(bulk_usd)s = 0 OR bulk_usd + %(bulk_usd)s <= %(max_bulk_usd)s)
    RETURNING day)
INSERT INTO rumen.spend AS old (day, space, pass, calls, bulk_calls, usd, bulk_usd)
SELECT day, %(space)s, %(pass_name)s, %(calls)s, %(bulk_calls)s, %(usd)s, %(bulk_usd)s FROM reserved
ON CONFLICT (day, space, pass) DO UPDATE
SET calls = old.calls + excluded.calls, bulk_calls = old.bulk_calls + excluded.bulk_calls,
    usd = old.usd + excluded.usd, bulk_usd = old.bulk_usd + excluded.bulk_usd
RETURNING day

-- name: settle
WITH settled AS (
    UPDATE rumen.ledger SET usd = usd + %(usd)s, bulk_usd = bulk_usd + %(bulk_usd)s,
        unreported_usd = unreported_usd + %(unreported_usd)s WHERE day = %(day)s
    RETURNING day)
UPDATE rumen.spend s
SET usd = usd + %(usd)s, bulk_usd = bulk_usd + %(bulk_usd)s,
    input_tokens = input_tokens + %(input)s, output_tokens = output_tokens + %(output)s
FROM settled WHERE s.day = settled.day AND pass = %(pass_name)s
  -- The space may have been forgotten during the request.
  AND space = coalesce((SELECT space FROM rumen.spend WHERE (day, space, pass) = (%(day)s, %(space)s, %(pass_name)s)), '')

-- name: drop_name
WITH dropped AS (DELETE FROM rumen.spend WHERE space = %(space)s RETURNING *)
INSERT INTO rumen.spend AS old (day, space, pass, calls, bulk_calls, input_tokens, output_tokens, usd, bulk_usd)
SELECT day, '', pass, calls, bulk_calls, input_tokens, output_tokens, usd, bulk_usd FROM dropped
ON CONFLICT (day, space, pass) DO UPDATE
SET calls = old.calls + excluded.calls, bulk_calls = old.bulk_calls + excluded.bulk_calls,
    input_tokens = old.input_tokens + excluded.input_tokens, output_tokens = old.output_tokens + excluded.output_tokens,
    usd = old.usd + excluded.usd, bulk_usd = old.bulk_usd + excluded.bulk_usd

-- fragment: asked_spend
rumen.spend WHERE day > @today - %(days)s AND space = coalesce(%(space)s::text, space)

-- name: spend
SELECT day, pass, sum(calls) AS calls, sum(input_tokens)::bigint AS input_tokens,
       sum(output_tokens)::bigint AS output_tokens, round(sum(usd), 6) AS usd
FROM @asked_spend GROUP BY day, pass ORDER BY day DESC, pass

-- name: spend_by_space
SELECT day, nullif(space, '') AS space, pass, calls, input_tokens, output_tokens, round(usd, 6) AS usd
FROM @asked_spend ORDER BY day DESC, space, pass

-- name: pauses
SELECT role, reason, refused, until > now() AS active, until FROM rumen.pauses

-- name: pause
-- Calls that were in flight together and fail together count as one failure.
INSERT INTO rumen.pauses AS old (role, until, failures, refused, reason)
VALUES (%(role)s, now() + make_interval(secs => greatest(%(at_least)s, 1)), 1, %(refused)s, %(reason)s)
ON CONFLICT (role) DO UPDATE
SET failures = old.failures + (old.until <= now())::integer, refused = excluded.refused, reason = excluded.reason,
    until = greatest(excluded.until, old.until,
                     CASE WHEN old.until <= now()
                          THEN now() + make_interval(secs => 2 ^ least(old.failures, 10)) END)

-- name: end_pause
DELETE FROM rumen.pauses WHERE role = %(role)s AND until <= now()

-- name: end_refusals
DELETE FROM rumen.pauses WHERE refused
