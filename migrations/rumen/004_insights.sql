-- A pattern is a group of memories that belong together. Its insight has the same id.

CREATE SEQUENCE rumen.revisions;

CREATE TABLE rumen.patterns (
    id          uuid PRIMARY KEY,
    signal_id   uuid NOT NULL,
    -- NULL until its insight is written.
    method      text CHECK (method IN ('model', 'extractive')),
    -- The members that the text was written from, and how many members there were then.
    shown       uuid[] NOT NULL DEFAULT '{}',
    written_for integer NOT NULL DEFAULT 0,
    -- Rises in commit order with each change to the insight, for those who follow.
    revision    bigint NOT NULL DEFAULT 0
);
CREATE INDEX patterns_revision ON rumen.patterns (revision);

CREATE TABLE rumen.members (
    id         uuid PRIMARY KEY,
    pattern_id uuid NOT NULL REFERENCES rumen.patterns ON DELETE CASCADE,
    -- How close the connection that brought it in was.
    strength   real NOT NULL
);
CREATE INDEX members_pattern ON rumen.members (pattern_id);

-- Withdrawn insights that a person had seen, so that deriving one again does not unmark it.
CREATE TABLE rumen.seen (
    id uuid PRIMARY KEY
);
