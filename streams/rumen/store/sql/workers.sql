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
INSERT INTO rumen.duties AS old (name, due_at)
SELECT name, now() + make_interval(secs => seconds)
FROM unnest(%(names)s::text[], %(seconds)s::float8[]) duty (name, seconds)
WHERE NOT EXISTS (SELECT FROM rumen.duties d WHERE d.name = duty.name AND d.due_at > now())
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at WHERE old.due_at <= now()
RETURNING name

-- name: make_due
DELETE FROM rumen.duties WHERE name = %(name)s
