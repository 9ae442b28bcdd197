-- A call takes the tasks of one space, and is booked to it.
ALTER TABLE rumen.tasks ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.tasks ALTER space DROP DEFAULT;

-- With these the gate steps from one space to the next, and reads only the tasks that it changes.
DROP INDEX rumen.tasks_best_first, rumen.tasks_by_state;
CREATE INDEX tasks_best_first ON rumen.tasks (pass, live, space, priority DESC, created_at) WHERE state IN ('queued', 'parked');
CREATE INDEX tasks_by_state ON rumen.tasks (state, pass, live, space, md5(reason));

ALTER TABLE rumen.spend
    -- Empty for the spaces that have been forgotten.
    ADD space text NOT NULL DEFAULT 'default',
    ADD bulk_calls integer NOT NULL DEFAULT 0,
    ADD bulk_usd numeric NOT NULL DEFAULT 0,
    -- As in the ledger, for the calls that were refused to this space alone.
    ADD refused_usd jsonb NOT NULL DEFAULT '{}',
    DROP CONSTRAINT spend_pkey, ADD PRIMARY KEY (day, space, pass);
ALTER TABLE rumen.spend ALTER space DROP DEFAULT;

-- The ids in a space that is being forgotten. They outlast the rows that tie them to it, so an interrupted run can go on.
CREATE TABLE rumen.forgetting (
    space text NOT NULL,
    id    uuid NOT NULL,
    PRIMARY KEY (space, id)
);

-- A hash of each of those ids, so that a late notice or a replay records nothing about it again.
CREATE TABLE rumen.erased (
    mark uuid PRIMARY KEY,
    at   timestamptz NOT NULL DEFAULT now()
);

-- The owner's rows in forgotten spaces, each as a hash of its key and text. Rumen takes them for deleted.
CREATE TABLE rumen.left_out (
    mark     uuid PRIMARY KEY,
    -- Of a mapped row, a hash of the key alone, by which its deletion finds it.
    key_mark uuid,
    at       timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX left_out_key ON rumen.left_out (key_mark);
