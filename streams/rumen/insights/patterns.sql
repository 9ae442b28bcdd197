-- name: containing
SELECT id, pattern_id FROM rumen.members WHERE id = ANY (%(ids)s)

-- name: memberships
WITH asked AS MATERIALIZED (SELECT * FROM rumen.members WHERE id = ANY (%(ids)s))
SELECT m.id, m.pattern_id, m.strength, @is_dismissed AS dismissed,
       EXISTS (SELECT FROM public.rumen_insights WHERE id = i.id AND acted_upon) AS seen,
       EXISTS (SELECT FROM rumen.dismissed WHERE id = i.id) AS by_person
FROM (TABLE asked UNION
      SELECT first.* FROM (SELECT DISTINCT pattern_id FROM asked) p, LATERAL (
          SELECT * FROM rumen.members WHERE pattern_id = p.pattern_id ORDER BY joined LIMIT %(founders)s) first) m,
     LATERAL (SELECT m.pattern_id AS id) i
ORDER BY m.joined

-- name: create
WITH made AS (
    INSERT INTO rumen.patterns (id, signal_id, like_id, space)
    VALUES (%(id)s, %(signal_id)s, %(like)s, (SELECT space FROM rumen.documents WHERE id = %(signal_id)s))
    ON CONFLICT DO NOTHING RETURNING id),
former AS (DELETE FROM rumen.former_marks WHERE id = ANY (%(members)s) AND EXISTS (TABLE made) RETURNING dismissed),
dismissed AS (
    INSERT INTO rumen.dismissed SELECT id FROM made
    WHERE 2 * (SELECT count(*) FROM former WHERE dismissed) >= cardinality(%(members)s) ON CONFLICT DO NOTHING),
seen AS (
    INSERT INTO rumen.seen SELECT id FROM made
    WHERE 2 * (SELECT count(*) FROM former) >= cardinality(%(members)s) ON CONFLICT DO NOTHING)
TABLE made

-- name: join
INSERT INTO rumen.members (pattern_id, id, strength)
SELECT %(id)s, * FROM unnest(%(members)s::uuid[], %(strengths)s::real[])

-- name: move_members
UPDATE rumen.members SET pattern_id = %(target)s WHERE pattern_id = ANY (%(sources)s)

-- name: remove_members
-- Each takes its insight's mark with it.
WITH removed AS (
    DELETE FROM rumen.members WHERE id = ANY (%(ids)s) OR pattern_id = ANY (%(ids)s) RETURNING id, pattern_id),
marks AS (
    SELECT id, EXISTS (SELECT FROM rumen.dismissed WHERE id = pattern_id) AS dismissed,
           EXISTS (SELECT FROM public.rumen_insights WHERE id = pattern_id AND acted_upon)
           OR EXISTS (SELECT FROM rumen.seen WHERE id = pattern_id) AS seen
    FROM removed),
kept AS (
    INSERT INTO rumen.former_marks SELECT id, dismissed FROM marks WHERE dismissed OR seen
    ON CONFLICT (id) DO UPDATE SET dismissed = excluded.dismissed),
dropped AS (DELETE FROM rumen.former_marks WHERE id IN (SELECT id FROM marks WHERE NOT (dismissed OR seen)))
TABLE removed

-- name: follow_members
-- A model's text is dropped once a memory that it was written from has left. So is a signal that has left.
WITH checked AS (
    SELECT p.id, p.shown <@ m.members AS is_whole,
           CASE WHEN p.signal_id = ANY (m.members) THEN p.signal_id ELSE m.members[1] END AS signal_id
    FROM rumen.patterns p, LATERAL (
        SELECT ARRAY(SELECT id FROM rumen.members WHERE pattern_id = p.id ORDER BY joined DESC) AS members) m
    WHERE p.id = ANY (%(ids)s))
UPDATE rumen.patterns p
SET signal_id = coalesce(c.signal_id, p.signal_id),
    method = CASE WHEN is_whole THEN method ELSE 'extractive' END,
    shown = CASE WHEN is_whole THEN shown ELSE '{}' END,
    written_for = CASE WHEN is_whole THEN written_for ELSE 0 END
FROM checked c WHERE p.id = c.id
RETURNING p.id, p.method

-- name: changed_members
SELECT d.id FROM rumen.members m JOIN rumen.documents d USING (id) WHERE m.pattern_id = ANY (%(ids)s) AND NOT @document_is_intact

-- name: dissolve
WITH patterns AS (DELETE FROM rumen.patterns WHERE id = ANY (%(ids)s)),
tasks AS (DELETE FROM rumen.tasks WHERE pass = 'synthesize' AND key = ANY (%(ids)s)),
insights AS (DELETE FROM public.rumen_insights WHERE id = ANY (%(ids)s) RETURNING id, acted_upon)
INSERT INTO rumen.seen SELECT id FROM insights WHERE acted_upon ON CONFLICT DO NOTHING

-- name: keep_apart
WITH verdict AS MATERIALIZED (SELECT gen_random_uuid() AS id)
INSERT INTO rumen.apart
SELECT id, (TABLE verdict), coalesce(array_position(%(loners)s::uuid[], id), 0)
FROM rumen.documents WHERE id = ANY (%(loners)s::uuid[] || %(rest)s::uuid[]) FOR KEY SHARE SKIP LOCKED

-- name: read
-- A session does not count beside the memory that holds its summary.
-- An insight that an outside client has deleted counts as unwritten.
SELECT p.id, p.signal_id, (SELECT p.method FROM public.rumen_insights i WHERE i.id = p.id) AS method,
       p.kind, (SELECT @is_dismissed FROM (SELECT p.id) i) AS dismissed, p.shown, p.written_for, m.*
FROM rumen.patterns p, LATERAL (
    SELECT coalesce(array_agg(id), '{}') AS members, coalesce(array_agg(kind), '{}') AS kinds,
           array_agg(project) AS projects, array_agg(created_at) AS dates, array_agg(strength) AS strengths
    FROM (SELECT d.id, d.kind, d.project, d.created_at, m.strength
          FROM rumen.members m JOIN rumen.documents d USING (id)
          WHERE m.pattern_id = p.id AND (d.kind <> 'session' OR NOT EXISTS (
              SELECT FROM rumen.members other JOIN rumen.documents twin USING (id)
              WHERE other.pattern_id = p.id AND twin.kind = 'memory'
                AND (twin.copy_key = d.copy_key OR twin.session = d.session AND twin.source_type = 'session_summary')
              OFFSET 0))
          ORDER BY d.created_at, d.arrival) ordered) m
WHERE p.id = ANY (%(ids)s)

-- name: choose_sources
UPDATE rumen.patterns SET shown = %(shown)s, written_for = %(members)s WHERE id = %(id)s

-- name: members
SELECT id FROM rumen.members WHERE %(ids)s::uuid[] IS NULL OR pattern_id = ANY (%(ids)s)

-- name: waiting_for_model
SELECT key FROM rumen.tasks WHERE pass = 'synthesize' AND key = ANY (%(ids)s)
