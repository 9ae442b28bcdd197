-- name: report
WITH buried AS (DELETE FROM rumen.workers WHERE seen_at < now() - interval '1 hour' AND id <> %(id)s)
INSERT INTO rumen.workers (id, host, pid, model, excluded_projects, writes, ready, seen_at)
VALUES (%(id)s, %(host)s, %(pid)s, %(model)s, %(excluded_projects)s, %(writes)s, %(ready)s, now())
ON CONFLICT (id) DO UPDATE SET ready = excluded.ready, seen_at = excluded.seen_at

-- name: leave
DELETE FROM rumen.workers WHERE id = %(id)s

-- name: notice_deaths
UPDATE rumen.workers SET ready = false
WHERE ready AND id NOT IN (SELECT id FROM @running_workers w) RETURNING true

-- name: running
SELECT id, host, pid, model, excluded_projects, writes, ready FROM @running_workers w ORDER BY host, pid

-- name: merge_rules
-- A worker that merely stalls keeps its say for a minute.
WITH recent AS (SELECT * FROM rumen.workers WHERE seen_at > now() - interval '1 minute'),
strictest AS (
    SELECT ARRAY(SELECT DISTINCT unnest(excluded_projects) FROM recent ORDER BY 1) AS projects,
           ARRAY(SELECT kind FROM recent, unnest(writes) kind
                 GROUP BY kind HAVING count(*) = (SELECT count(*) FROM recent) ORDER BY 1) AS writes)
UPDATE rumen.installation i SET excluded_projects = s.projects, writes = s.writes FROM strictest s
WHERE (i.excluded_projects, i.writes) <> (s.projects, s.writes) RETURNING true

-- name: allowed_writes
SELECT unnest(writes) FROM rumen.installation

-- name: claim_duties
-- A row that is locked is left for the next heartbeat, which must never wait.
WITH idle AS (SELECT * FROM unnest(%(names)s::text[], %(seconds)s::float8[]) duty (name, seconds)),
free AS (
    SELECT name, now() + make_interval(secs => seconds) AS next,
           -- Another worker's name here means that it died before it finished.
           due_at <= now() OR (coalesce(worker <> %(worker)s, false) AND due_at < 'infinity') AS due
    FROM rumen.duties d JOIN idle USING (name)
    WHERE CASE WHEN worker IS NULL THEN due_at <= now() ELSE @lease_is_free END FOR UPDATE OF d SKIP LOCKED),
changed AS (
    UPDATE rumen.duties d
    SET worker = CASE WHEN due THEN %(worker)s::uuid END, due_at = CASE WHEN due THEN next ELSE due_at END
    FROM free WHERE d.name = free.name RETURNING d.name, due),
added AS (
    INSERT INTO rumen.duties (name, due_at, worker)
    SELECT name, now() + make_interval(secs => seconds), %(worker)s FROM idle
    WHERE name NOT IN (SELECT name FROM rumen.duties) ORDER BY name ON CONFLICT DO NOTHING RETURNING name)
SELECT name FROM changed WHERE due UNION ALL TABLE added
UNION ALL SELECT name FROM rumen.duties WHERE worker = %(worker)s AND name <> ALL (%(names)s::text[])

-- name: make_due
UPDATE rumen.duties SET due_at = '-infinity', asked = true WHERE name = %(name)s
