-- What is left of each replay, and what its finished steps did. It holds ids and sizes, never text.
CREATE TABLE rumen.replay_steps (
    id         uuid PRIMARY KEY,
    run        uuid NOT NULL,
    -- A stage begins when the run's earlier ones are done. Stage 0 gives rows to their feeds' handlers.
    stage      integer NOT NULL,
    -- A feed's in stage 0, and a redo's after it.
    name       text NOT NULL,
    ids        uuid[] NOT NULL,
    -- It goes over the bulk topic. Otherwise the worker that holds the run's place in the queue does it.
    shared     boolean NOT NULL,
    -- Set for the step that changes the index to this embedder.
    embedder   text,
    position   bigint GENERATED ALWAYS AS IDENTITY,
    started    boolean NOT NULL DEFAULT false,
    -- NULL until it is done.
    result     jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX replay_steps_left ON rumen.replay_steps (run, stage, started, position) WHERE result IS NULL;
