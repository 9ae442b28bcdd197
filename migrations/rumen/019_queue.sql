-- Work that waits. When a row is due, a worker calls the handler of its kind with its id.
CREATE TABLE rumen.queue (
    kind   text NOT NULL,
    id     uuid NOT NULL,
    reason text NOT NULL,
    -- Something holds it up. Otherwise it only waits for its turn.
    parked boolean NOT NULL,
    due_at timestamptz NOT NULL DEFAULT now(),
    since  timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- The worker that has claimed it, for as long as that worker's heartbeat lasts.
    worker uuid,
    -- It was queued again after the claim, so it stays when the handler returns.
    again  boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id, kind)
);
CREATE INDEX queue_due ON rumen.queue (kind, due_at, since);

-- The nil id stands for work that is about no one row.
INSERT INTO rumen.queue (kind, id, reason, parked, due_at, since)
SELECT stage, id, reason, true, now(), at FROM rumen.outcomes
WHERE outcome = 'parked' AND (stage IN ('index', 'stamp') OR (stage, feed) = ('extract', 'memory_sessions'))
UNION ALL
SELECT 'promote', p.id, coalesce(o.reason, 'waiting for its ' || waits_for), true, now(), coalesce(o.at, now())
FROM rumen.proposals p LEFT JOIN rumen.outcomes o ON o.id = p.id AND o.stage = 'promote' WHERE waits_for IS NOT NULL
UNION ALL
SELECT 'embed', id, 'waiting for its vector', false, now(), now() FROM rumen.unembedded
UNION ALL
SELECT 'decision', id, coalesce(parked, 'waiting to become a memory'), parked IS NOT NULL, now(), now()
FROM rumen.decisions WHERE content IS NOT NULL
UNION ALL
SELECT 'writeback', id, parked, true, now(), now() FROM rumen.written_back WHERE parked IS NOT NULL AND NOT owners
UNION ALL
SELECT DISTINCT 'links', low, 'would write its links; add `links` to RUMEN_WRITES to allow it', true, now(), now()
FROM rumen.links WHERE pending
UNION ALL
SELECT DISTINCT 'edges', '00000000-0000-0000-0000-000000000000'::uuid, 'waiting to be deleted', false, now(), now()
FROM rumen.owner_links WHERE withdrawn
UNION ALL
SELECT 'boost', memory_id, 'its boost decays once a day', false, due_at, now() FROM rumen.boosts WHERE due_at IS NOT NULL
UNION ALL
SELECT 'generation', '00000000-0000-0000-0000-000000000000', coalesce(blocked, 'building the new vectors'),
       blocked IS NOT NULL, now(), now()
FROM rumen.next_generation
UNION ALL
SELECT 'old vectors', '00000000-0000-0000-0000-000000000000', 'waiting for queries on them to end', false,
       vectors_retired_at + interval '10 seconds', now()
FROM rumen.installation WHERE vectors_retired_at IS NOT NULL;

DROP TABLE rumen.unembedded;
ALTER TABLE rumen.proposals DROP waits_for;
ALTER TABLE rumen.decisions DROP parked;
ALTER TABLE rumen.written_back DROP parked;
ALTER TABLE rumen.links DROP pending;
ALTER TABLE rumen.boosts DROP due_at;
ALTER TABLE rumen.next_generation DROP builder, DROP blocked;
ALTER TABLE rumen.installation DROP vectors_retired_at;
