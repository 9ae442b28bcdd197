-- What the workers last saw of change capture, and what they have tried in order to mend it.
CREATE TABLE rumen.capture_watch (
    single     boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- The connection that was reading the slot. Another one may mean another slot, and so a gap.
    reader     text NOT NULL DEFAULT '',
    -- NULL while the slot is streaming.
    idle_since timestamptz,
    repairs    integer NOT NULL DEFAULT 0,
    repair_at  timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO rumen.capture_watch DEFAULT VALUES;
