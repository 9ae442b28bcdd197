ALTER TABLE rumen.ledger
    -- The run of Postgres, and the copy of this table, in which the row was last reconciled with Kafka's totals.
    ADD COLUMN reconciled_in text,
    -- Spent by commands and searches, which have no producer, and not yet in Kafka's totals.
    ADD COLUMN unreported_usd numeric NOT NULL DEFAULT 0,
    -- For each lane, the worst-case cost of the last call that a cap refused.
    ADD COLUMN refused_usd jsonb NOT NULL DEFAULT '{}';

-- With these the gate reads only the tasks that it changes, however many wait.
DROP INDEX rumen.tasks_best_first;
CREATE INDEX tasks_best_first ON rumen.tasks (pass, live, priority DESC, created_at) WHERE state IN ('queued', 'parked');
CREATE INDEX tasks_by_state ON rumen.tasks (state, pass, live, md5(reason));
