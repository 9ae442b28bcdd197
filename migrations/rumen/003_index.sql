-- The search index: redacted text, BM25 weights and vectors.

CREATE TABLE rumen.documents (
    id          uuid PRIMARY KEY,
    -- Breaks ties in time, as between the rows of one INSERT.
    arrival     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    created_at  timestamptz NOT NULL,
    kind        text NOT NULL,
    project     text NOT NULL,
    category    text,
    source_type text,
    -- The session that it came from, as the store names it.
    session     text,
    -- The version of the source row.
    hash        text NOT NULL,
    -- Equal for texts that differ only in case and spacing.
    copy_key    uuid NOT NULL,
    -- The text changed after it was first indexed, so a vector that the store holds may be stale.
    edited      boolean NOT NULL DEFAULT false,
    weights     sparsevec NOT NULL,
    terms       integer[] NOT NULL,
    text        text NOT NULL
);
-- Ranking reads the weights of many rows, so they are the last to be moved out of line.
ALTER TABLE rumen.documents ALTER weights SET STORAGE MAIN;
CREATE UNIQUE INDEX documents_copies ON rumen.documents (copy_key) WHERE kind = 'memory';
CREATE INDEX documents_in_time ON rumen.documents (kind, created_at, arrival) INCLUDE (id);
CREATE INDEX documents_in_project ON rumen.documents (project, kind, created_at) INCLUDE (id);
-- Every query reads the whole pending list, so it is kept short.
CREATE INDEX documents_terms ON rumen.documents USING gin (terms) WITH (gin_pending_list_limit = 64);

-- How many documents hold each term. Term 0 counts them all.
CREATE TABLE rumen.frequencies (
    term      integer PRIMARY KEY,
    documents integer NOT NULL
) WITH (fillfactor = 70);

-- One table per embedder, so that a new generation of vectors is built beside the one in use.
-- The columns that queries filter on are repeated here to spare the graph walk a join.
CREATE TABLE rumen.vectors_local (
    id         uuid PRIMARY KEY REFERENCES rumen.documents ON DELETE CASCADE,
    arrival    bigint NOT NULL,
    created_at timestamptz NOT NULL,
    kind       text NOT NULL,
    project    text NOT NULL,
    embedding  halfvec(384) NOT NULL
);
CREATE TABLE rumen.vectors_openai (
    id         uuid PRIMARY KEY REFERENCES rumen.documents ON DELETE CASCADE,
    arrival    bigint NOT NULL,
    created_at timestamptz NOT NULL,
    kind       text NOT NULL,
    project    text NOT NULL,
    embedding  halfvec(1536) NOT NULL
);
ALTER TABLE rumen.vectors_local ALTER embedding SET STORAGE MAIN;
ALTER TABLE rumen.vectors_openai ALTER embedding SET STORAGE MAIN;
CREATE INDEX vectors_local_nearest ON rumen.vectors_local USING hnsw (embedding halfvec_ip_ops);
-- Wide vectors make each insert dear, so it looks half as far as by default.
CREATE INDEX vectors_openai_nearest ON rumen.vectors_openai USING hnsw (embedding halfvec_ip_ops) WITH (ef_construction = 32);
