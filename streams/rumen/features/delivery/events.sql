-- fragment: record
-- Over `happened (type, subject, space)`.
INSERT INTO rumen.events (revision, type, subject, space, live)
SELECT @next_revision, type, subject, space, %(live)s FROM happened

-- name: surfaced
-- It lies between a commit and its insight, so it is one statement, and reads by key only.
WITH written AS (
    SELECT i.id, i.space, (SELECT digest FROM rumen.announced WHERE id = i.id) AS told,
           (SELECT rumen.insight_digest(insight_text, source_memory_ids, projects, confidence, method, kind)
            FROM rumen.patterns WHERE id = i.id) AS digest
    FROM public.rumen_insights i WHERE i.id = ANY (%(ids)s::uuid[])),
news AS (SELECT * FROM written WHERE digest <> coalesce(told, '')),
noted AS (
    INSERT INTO rumen.announced SELECT id, space, digest FROM news
    ON CONFLICT (id) DO UPDATE SET digest = excluded.digest),
asked AS (
    UPDATE rumen.questions SET announced = true WHERE pattern_id = ANY (%(ids)s::uuid[]) AND NOT announced
    RETURNING id, pattern_id),
happened (type, subject, space) AS (
    SELECT CASE WHEN told IS NULL THEN 'rumen.insight.created' ELSE 'rumen.insight.changed' END, id, space FROM news
    UNION ALL
    SELECT 'rumen.question.asked', asked.id, space FROM asked JOIN written ON written.id = pattern_id)
@record

-- name: withdrawn
-- The ids include documents, and insights that only lose their wording.
WITH happened (type, subject, space) AS (
    DELETE FROM rumen.announced a
    WHERE id = ANY (%(ids)s::uuid[]) AND NOT EXISTS (SELECT FROM rumen.patterns WHERE id = a.id OFFSET 0)
    RETURNING 'rumen.insight.withdrawn', id, space)
@record

-- name: drafted
WITH happened (type, subject, space) AS (
    SELECT 'rumen.doctrine.drafted', id, space FROM public.doctrine_registry WHERE id = ANY (%(ids)s::uuid[]))
@record

-- name: take
-- Only each subject's first, so that no worker sends an event before the broker has the one before it.
UPDATE rumen.events SET published = true WHERE id = ANY (ARRAY(
    SELECT id FROM rumen.events e
    WHERE NOT published AND NOT EXISTS (
        SELECT FROM rumen.events WHERE NOT published AND subject = e.subject AND revision < e.revision OFFSET 0)
    ORDER BY revision LIMIT %(limit)s FOR UPDATE SKIP LOCKED))
RETURNING id, revision, type, subject, space, at

-- name: keep_withdrawals
UPDATE rumen.events SET forgotten = true
WHERE space = %(space)s AND type = 'rumen.insight.withdrawn' AND NOT published AND NOT forgotten

-- name: drop_others
DELETE FROM rumen.events WHERE space = %(space)s AND NOT forgotten

-- name: drop_forgotten
DELETE FROM rumen.events WHERE id = ANY (%(ids)s::uuid[]) AND forgotten

-- name: prune
DELETE FROM rumen.events WHERE id IN (
    SELECT id FROM rumen.events WHERE published AND at < now() - interval '7 days' LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
