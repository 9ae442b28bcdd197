-- Whether a memory holds nothing but its template. NULL until its shapes have been added to its terms and counted.
ALTER TABLE rumen.documents ADD routine boolean;
CREATE INDEX documents_unshaped ON rumen.documents (arrival) WHERE routine IS NULL AND kind = 'memory';

-- A number for the one project that uses the term, or 0 once several have.
ALTER TABLE rumen.frequencies ADD project integer;
UPDATE rumen.frequencies f SET project = used.project
FROM (SELECT term, CASE WHEN min(project) = max(project) THEN min(project) ELSE 0 END AS project
      FROM (SELECT terms, ('x' || left(md5(project), 8))::bit(32)::integer AS project FROM rumen.documents
            WHERE kind NOT IN ('insight', 'doctrine', 'summary') OFFSET 0) d, unnest(terms) term
      GROUP BY term) used
WHERE f.term = used.term;

ALTER TABLE rumen.members ADD joined bigint GENERATED ALWAYS AS IDENTITY;
DROP INDEX rumen.members_pattern;
CREATE INDEX members_pattern ON rumen.members (pattern_id, joined);

ALTER TABLE rumen.patterns
    ADD kind text NOT NULL DEFAULT 'lesson' CHECK (kind IN ('lesson', 'duplicate', 'change')),
    -- An insight that it resembles. While that one is dismissed, so is this.
    ADD like_id uuid;
UPDATE rumen.patterns SET kind = 'duplicate' WHERE id IN (
    SELECT pattern_id FROM rumen.members JOIN rumen.documents USING (id) GROUP BY pattern_id
    HAVING min(project) = max(project) AND max(created_at) - min(created_at) <= interval '3 days');

-- The mark that a person had given an insight, kept for a memory that has left it. Its next insight may inherit it.
CREATE TABLE rumen.former_marks (
    id        uuid PRIMARY KEY,
    dismissed boolean NOT NULL
);

-- What the model has found unrelated: two memories with the same verdict and different sides are kept apart.
CREATE TABLE rumen.apart (
    id      uuid NOT NULL REFERENCES rumen.documents ON DELETE CASCADE,
    verdict uuid NOT NULL,
    side    integer NOT NULL,
    PRIMARY KEY (id, verdict)
);

DROP INDEX rumen.outcomes_related_sessions;
