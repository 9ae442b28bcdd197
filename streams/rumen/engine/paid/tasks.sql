-- fragment: abandoned
-- Over `rumen.tasks t`: its call's lease has run out, or the worker that was making it has died.
(t.call IS NOT NULL AND (t.due_at < now() OR (t.state = 'running' AND NOT EXISTS (
    SELECT FROM @running_workers w WHERE w.id = t.worker))))

-- fragment: in_lane
(pass = %(pass_name)s AND live = %(live)s)

-- fragment: is_due
(state IN ('queued', 'parked') AND (state = 'queued' OR due_at <= now()))

-- name: enqueue
INSERT INTO rumen.tasks AS old (pass, live, state, reason, key, priority, space)
SELECT %(pass_name)s, %(live)s, CASE WHEN %(parked)s = '' THEN 'queued' ELSE 'parked' END, %(parked)s,
       id, priority, coalesce(%(space)s::text, @space_of_id)
FROM unnest(%(keys)s::uuid[], %(priorities)s::real[]) named (id, priority)
ON CONFLICT (pass, key) DO UPDATE
SET priority = excluded.priority, again = old.state = 'running', attempts = 0,
    live = CASE WHEN old.call IS NULL THEN old.live OR excluded.live ELSE old.live END,
    space = CASE WHEN old.call IS NULL THEN excluded.space ELSE old.space END,
    state = CASE WHEN old.call IS NULL THEN excluded.state ELSE old.state END,
    reason = CASE WHEN old.call IS NULL THEN excluded.reason ELSE old.reason END

-- name: cancel
DELETE FROM rumen.tasks WHERE pass = %(pass_name)s AND key = ANY (%(keys)s)

-- name: requeue_abandoned
UPDATE rumen.tasks t SET state = 'queued', call = NULL, worker = NULL, again = false WHERE @abandoned

-- name: any_due
SELECT EXISTS (SELECT FROM rumen.tasks WHERE state = 'queued')
    OR EXISTS (SELECT FROM rumen.tasks WHERE %(parked_too)s AND state = 'parked' AND due_at <= now())
    OR EXISTS (SELECT FROM rumen.tasks t WHERE @abandoned)

-- name: waiting_lanes
-- Skips through the index from one pass to the next.
WITH RECURSIVE passes AS (
    SELECT min(pass) AS pass FROM rumen.tasks
    UNION ALL SELECT (SELECT min(pass) FROM rumen.tasks WHERE pass > p.pass) FROM passes p WHERE pass IS NOT NULL)
SELECT DISTINCT p.pass AS pass_name, l.live
FROM passes p, (VALUES (true), (false)) l (live), (VALUES ('queued'), ('parked')) s (state), LATERAL (
    SELECT FROM rumen.tasks WHERE state = s.state AND pass = p.pass AND live = l.live ORDER BY space LIMIT 1) first

-- fragment: next_space
-- Over `w (state, space)`. After the last space comes the first.
coalesce((SELECT min(space) FROM rumen.tasks WHERE state = w.state AND @in_lane AND space > w.space),
         (SELECT min(space) FROM rumen.tasks WHERE state = w.state AND @in_lane))

-- name: waiting_spaces
-- Skips through the index from one space to the next, and reads only the best task of each.
WITH RECURSIVE walk AS (
    SELECT state, 1 AS n, first AS space, first FROM (
        SELECT state, @next_space AS first FROM unnest(%(states)s::text[], %(after)s::text[]) w (state, space) OFFSET 0) start
    WHERE first IS NOT NULL
    UNION ALL
    SELECT state, n + 1, following.space, first FROM walk w, LATERAL (SELECT @next_space AS space OFFSET 0) following
    WHERE n < %(most)s AND following.space <> first)
SELECT state, space, (SELECT priority FROM rumen.tasks WHERE @in_lane AND space = walk.space AND @is_due
                      ORDER BY priority DESC LIMIT 1) AS priority
FROM walk ORDER BY n

-- name: in_flight
SELECT space, live, count(DISTINCT call) AS calls, count(DISTINCT call) FILTER (WHERE state = 'admitted') AS unreserved
FROM rumen.tasks WHERE call IS NOT NULL GROUP BY space, live

-- name: unpark
UPDATE rumen.tasks SET state = 'queued' WHERE pass = %(pass_name)s AND key = ANY (ARRAY(
    SELECT key FROM (
        SELECT key, state FROM rumen.tasks WHERE @in_lane AND space = %(space)s AND @is_due
        ORDER BY priority DESC, created_at LIMIT %(most)s) best
    WHERE state = 'parked')) AND call IS NULL

-- name: end_back_offs
UPDATE rumen.tasks SET due_at = now() WHERE state = 'parked' AND due_at > now()

-- name: admit
-- A task whose reply could not be used goes alone, so that it cannot spoil its neighbours' reply again.
WITH best AS (
    SELECT key, attempts, priority, created_at FROM rumen.tasks
    WHERE state = 'queued' AND @in_lane AND space = %(space)s
    ORDER BY priority DESC, created_at LIMIT %(calls)s * %(per_call)s FOR UPDATE SKIP LOCKED),
grouped AS (
    SELECT key, CASE WHEN attempts > 1 THEN 1000000 + n ELSE n / %(per_call)s END AS batch
    FROM (SELECT *, row_number() OVER (ORDER BY attempts > 1, priority DESC, created_at) - 1 AS n FROM best) numbered),
calls AS MATERIALIZED (
    SELECT batch, gen_random_uuid() AS call FROM grouped GROUP BY batch ORDER BY batch LIMIT %(calls)s),
admitted AS (
    UPDATE rumen.tasks t SET state = 'admitted', call = calls.call, due_at = now() + interval '10 seconds'
    FROM grouped JOIN calls USING (batch) WHERE t.pass = %(pass_name)s AND t.key = grouped.key)
SELECT call FROM calls ORDER BY batch

-- name: update_reasons
-- Two ranges, because an index cannot serve `<>`.
WITH outdated AS (
    SELECT key FROM unnest(%(spaces)s::text[]) asked (name), LATERAL (
        (SELECT key FROM rumen.tasks WHERE state = 'parked' AND @in_lane AND space = name
           AND md5(reason) < md5(%(reason)s) AND due_at <= now() ORDER BY md5(reason) LIMIT %(most)s)
        UNION ALL
        (SELECT key FROM rumen.tasks WHERE state = 'parked' AND @in_lane AND space = name
           AND md5(reason) > md5(%(reason)s) AND due_at <= now() ORDER BY md5(reason) LIMIT %(most)s)) found
    LIMIT 2 * %(most)s)
UPDATE rumen.tasks SET reason = %(reason)s WHERE pass = %(pass_name)s AND key = ANY (ARRAY(
    SELECT key FROM rumen.tasks WHERE pass = %(pass_name)s AND key = ANY (ARRAY(SELECT key FROM outdated))
    FOR UPDATE SKIP LOCKED))

-- name: any_queued
SELECT EXISTS (SELECT FROM rumen.tasks WHERE state = 'queued' AND @in_lane AND space = ANY (%(spaces)s::text[]))

-- name: park
UPDATE rumen.tasks SET state = 'parked', reason = %(reason)s, due_at = now(), live = live AND %(stay_live)s
WHERE pass = %(pass_name)s AND key = ANY (ARRAY(
    SELECT key FROM rumen.tasks WHERE state = 'queued' AND @in_lane AND space = ANY (%(spaces)s::text[])
    LIMIT %(most)s FOR UPDATE))
RETURNING key

-- name: claim
UPDATE rumen.tasks SET state = 'running', worker = %(worker)s, due_at = now() + make_interval(secs => %(lease)s)
WHERE call = %(call)s AND state = 'admitted'
RETURNING pass AS pass_name, key, space, live, state, reason

-- name: finish
WITH repeated AS (
    UPDATE rumen.tasks SET state = 'queued', call = NULL, worker = NULL, again = false
    WHERE call = %(call)s AND key = ANY (%(keys)s) AND again)
DELETE FROM rumen.tasks WHERE call = %(call)s AND key = ANY (%(keys)s) AND NOT again

-- name: put_back
UPDATE rumen.tasks
SET state = CASE WHEN attempts + 1 >= %(max_attempts)s::integer THEN 'failed' ELSE 'parked' END,
    attempts = attempts + (%(max_attempts)s::integer IS NOT NULL)::integer,
    due_at = now() + make_interval(secs => %(seconds)s * 2 ^ attempts),
    reason = %(reason)s, call = NULL, worker = NULL, again = false
WHERE call = %(call)s AND (%(keys)s::uuid[] IS NULL OR key = ANY (%(keys)s))
RETURNING key

-- name: send_to_back
UPDATE rumen.tasks SET live = false, priority = least(priority, 0) - 1 WHERE call = %(call)s

-- name: any_left
SELECT EXISTS (SELECT FROM rumen.tasks WHERE call = %(call)s)

-- name: read
SELECT pass AS pass_name, key, space, live, state, reason FROM rumen.tasks WHERE key = ANY (%(keys)s)

-- name: unsettled
SELECT key FROM rumen.tasks WHERE state IN ('queued', 'admitted', 'running')
UNION ALL
SELECT key FROM (SELECT DISTINCT pass, live FROM rumen.tasks WHERE state = 'queued') moving
JOIN rumen.tasks USING (pass, live) WHERE state = 'parked' AND due_at <= now()
