-- name: record
-- Two handlers may judge one row at once. If either found something to do, that is what happened.
-- Late work on the rows of a forgotten space leaves no trace.
WITH recorded AS (
    INSERT INTO rumen.outcomes AS old (id, stage, feed, hash, outcome, reason, about, space)
    SELECT * FROM unnest(%(id)s::uuid[], %(stage)s::text[], %(feed)s::text[], %(hash)s::text[],
                         %(outcome)s::text[], %(reason)s::text[], %(about)s::uuid[], %(space)s::text[])
                  asked (id, stage, feed, hash)
    WHERE NOT (@was_erased AND (feed = 'memory_items' AND hash = 'gone' OR stage IN ('index', 'relate', 'reinforce')
                                AND NOT EXISTS (SELECT FROM rumen.documents WHERE id = asked.id OFFSET 0)))
    ON CONFLICT (id, stage) DO UPDATE
    SET hash = excluded.hash, outcome = excluded.outcome, reason = excluded.reason, about = excluded.about,
        space = excluded.space, at = excluded.at
    WHERE old.hash <> excluded.hash OR old.outcome <> 'done'
    RETURNING stage, feed, hash, outcome)
INSERT INTO rumen.tallies (name, label, amount)
SELECT 'memories', outcome, count(*) FROM recorded
WHERE stage = 'extract' AND feed = 'memory_items' AND hash <> 'gone' GROUP BY outcome

-- name: skip_after
INSERT INTO rumen.outcomes (id, stage, feed, hash, outcome, reason)
SELECT id, %(stage)s, feed, hash, 'skipped', %(reason)s FROM rumen.outcomes WHERE id = ANY (%(ids)s) AND stage = 'extract'
ON CONFLICT (id, stage) DO UPDATE SET reason = excluded.reason, at = excluded.at

-- name: read
SELECT id, stage, feed, hash, outcome, reason, about, space FROM rumen.outcomes WHERE id = ANY (%(ids)s) ORDER BY at

-- name: clear
WITH cleared AS (
    DELETE FROM rumen.outcomes WHERE id = ANY (%(ids)s) AND stage = coalesce(%(stage)s, stage) RETURNING feed, id, stage),
unqueued AS (DELETE FROM rumen.queue WHERE id = ANY (%(ids)s) AND (id, kind) IN (SELECT id, stage FROM cleared))
SELECT DISTINCT feed, id FROM cleared

-- name: clear_resting_on
DELETE FROM rumen.outcomes WHERE about = ANY (%(ids)s) RETURNING feed, id
