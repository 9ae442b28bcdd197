-- fragment: question_is_intact
-- Over `rumen.questions q`.
NOT EXISTS (SELECT FROM unnest(q.sources, array_replace(q.content_hashes, NULL, '')) origin (id, version)
            WHERE NOT @intact)

-- fragment: question_is_dismissed
-- Over `rumen.questions q`.
(SELECT @is_dismissed FROM (SELECT q.pattern_id AS id) i)
