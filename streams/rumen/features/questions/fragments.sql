-- fragment: question_is_intact
-- Over `rumen.questions q`.
NOT EXISTS (SELECT FROM unnest(q.sources, array_replace(q.content_hashes, NULL, '')) origin (id, version)
            WHERE NOT @intact)
