-- name: containing
SELECT id, pattern_id FROM rumen.members WHERE id = ANY (%(ids)s)

-- name: create
INSERT INTO rumen.patterns (id, signal_id) VALUES (%(id)s, %(signal_id)s) ON CONFLICT DO NOTHING

-- name: join
INSERT INTO rumen.members (pattern_id, id, strength)
SELECT %(id)s, * FROM unnest(%(members)s::uuid[], %(strengths)s::real[])

-- name: move_members
UPDATE rumen.members SET pattern_id = %(target)s WHERE pattern_id = %(source)s

-- name: dissolve
WITH patterns AS (DELETE FROM rumen.patterns WHERE id = ANY (%(ids)s)),
tasks AS (DELETE FROM rumen.tasks WHERE pass = 'synthesize' AND key = ANY (%(ids)s)),
insights AS (DELETE FROM public.rumen_insights WHERE id = ANY (%(ids)s) RETURNING id, acted_upon),
seen AS (INSERT INTO rumen.seen SELECT id FROM insights WHERE acted_upon ON CONFLICT DO NOTHING)
SELECT id FROM rumen.members WHERE pattern_id = ANY (%(ids)s)

-- name: read
-- A session does not count beside the memory that holds its summary.
-- An insight that an outside client has deleted counts as unwritten.
SELECT p.id, p.signal_id, (SELECT p.method FROM public.rumen_insights i WHERE i.id = p.id) AS method,
       p.shown, p.written_for, m.*
FROM rumen.patterns p, LATERAL (
    SELECT array_agg(id) AS members, array_agg(kind) AS kinds, array_agg(project) AS projects,
           array_agg(created_at) AS dates, array_agg(strength) AS strengths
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
