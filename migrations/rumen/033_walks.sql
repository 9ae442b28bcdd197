-- Periodic work goes through large tables a page at a time.

-- Where each walk through a table has got to. One that is at its start has no row.
CREATE TABLE rumen.cursors (
    name     text PRIMARY KEY,
    position jsonb,
    -- It goes on to the end without a rest.
    whole    boolean NOT NULL DEFAULT false
);

-- Rows that the sweep found unfinished, and has yet to send to the bulk lane.
CREATE TABLE rumen.swept (
    feed text NOT NULL,
    id   uuid NOT NULL,
    -- The lowest is sent first.
    rank numeric NOT NULL,
    PRIMARY KEY (id, feed)
);
CREATE INDEX swept_in_order ON rumen.swept (feed, rank, id);

-- Something has made the duty due ahead of its time. Only the sweep reads and clears this.
ALTER TABLE rumen.duties ADD asked boolean NOT NULL DEFAULT true;
-- It must not start before the first sweep has found the oldest rows.
INSERT INTO rumen.duties (name, due_at) VALUES ('send swept', 'infinity');

CREATE INDEX outcomes_by_feed ON rumen.outcomes (feed, id)
    WHERE stage IN ('extract', 'promote') AND hash NOT IN ('gone', 'settled');
CREATE INDEX outcomes_gone ON rumen.outcomes (at) WHERE hash = 'gone';
DROP INDEX rumen.documents_of_kind;
CREATE INDEX documents_of_kind ON rumen.documents (kind, id) WHERE kind IN ('session', 'doctrine');
CREATE INDEX commits_at ON rumen.commits (at);
