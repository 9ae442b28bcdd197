-- Links, doctrine, questions and written-back insights.

-- Outside readers know these two tables. The original Rumen may have made them already; its rows stay.
CREATE TABLE IF NOT EXISTS doctrine_registry (
    id                            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    status                        text NOT NULL DEFAULT 'candidate' CHECK (
        status IN ('candidate', 'drafted', 'proposed', 'ratified', 'rejected', 'superseded')),
    title                         text,
    doctrine_text                 text,
    cluster_member_ids            uuid[] NOT NULL DEFAULT '{}',
    member_content_hashes         text[] NOT NULL DEFAULT '{}',
    projects                      text[] NOT NULL DEFAULT '{}',
    trigger_hints                 text[] NOT NULL DEFAULT '{}',
    centroid                      vector(1536),
    occurrence_count              integer NOT NULL DEFAULT 1 CHECK (occurrence_count >= 0),
    reinforced_after_ratification integer NOT NULL DEFAULT 0 CHECK (reinforced_after_ratification >= 0),
    origin                        text NOT NULL DEFAULT 'doctrine-scan' CHECK (origin IN ('doctrine-scan', 'manual')),
    evidence                      jsonb NOT NULL DEFAULT '[]',
    rejection_reason              text,
    synthesized_at                timestamptz,
    created_at                    timestamptz NOT NULL DEFAULT now(),
    updated_at                    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS idx_doctrine_registry_status ON doctrine_registry (status);
CREATE INDEX IF NOT EXISTS idx_doctrine_registry_updated_at ON doctrine_registry (updated_at DESC);
CREATE INDEX IF NOT EXISTS idx_doctrine_registry_projects ON doctrine_registry USING gin (projects);
CREATE INDEX IF NOT EXISTS idx_doctrine_registry_cluster_member_ids ON doctrine_registry USING gin (cluster_member_ids);

CREATE TABLE IF NOT EXISTS doctrine_jobs (
    id                    uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    triggered_by          text NOT NULL CHECK (triggered_by IN ('schedule', 'manual')),
    status                text NOT NULL CHECK (status IN ('pending', 'running', 'done', 'failed')),
    pool_size             integer NOT NULL DEFAULT 0,
    edge_count            integer NOT NULL DEFAULT 0,
    components_scanned    integer NOT NULL DEFAULT 0,
    clusters_qualified    integer NOT NULL DEFAULT 0,
    clusters_split        integer NOT NULL DEFAULT 0,
    candidates_drafted    integer NOT NULL DEFAULT 0,
    candidates_reinforced integer NOT NULL DEFAULT 0,
    llm_calls_made        integer NOT NULL DEFAULT 0,
    component_histogram   jsonb NOT NULL DEFAULT '{}',
    note                  text,
    error_message         text,
    started_at            timestamptz NOT NULL DEFAULT now(),
    completed_at          timestamptz
);
CREATE INDEX IF NOT EXISTS idx_doctrine_jobs_status ON doctrine_jobs (status);
CREATE INDEX IF NOT EXISTS idx_doctrine_jobs_started_at ON doctrine_jobs (started_at DESC);

-- Pairs of close memories, the smaller id first.
CREATE TABLE rumen.links (
    low     uuid NOT NULL,
    high    uuid NOT NULL CHECK (low < high),
    weight  real NOT NULL,
    -- They are on one subject, and say opposite things.
    opposed boolean NOT NULL,
    -- Not yet offered to memory_relationships.
    pending boolean NOT NULL,
    PRIMARY KEY (low, high)
);
CREATE INDEX links_high ON rumen.links (high);
CREATE INDEX links_pending ON rumen.links (low) WHERE pending;

-- What memory_relationships says, or once said, of each pair. A pair that is here is never written there.
CREATE TABLE rumen.owner_links (
    low     uuid NOT NULL,
    high    uuid NOT NULL,
    state   text NOT NULL CHECK (state IN ('related', 'written', 'opposed', 'removed')),
    weight  real,
    -- Both memories are indexed.
    indexed boolean NOT NULL,
    -- The row that Rumen inserted. Old stores have no `inferred_by` to find it by.
    edge_id uuid,
    PRIMARY KEY (low, high)
);
CREATE INDEX owner_links_high ON rumen.owner_links (high);

-- Each names a cluster, by one of its members, that has changed since it was scanned.
CREATE TABLE rumen.cluster_marks (
    mark      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    memory_id uuid NOT NULL
);

-- What Rumen knows of a registry row beyond the registry's columns.
CREATE TABLE rumen.doctrines (
    id        uuid PRIMARY KEY,
    -- False for a row that something else made.
    own       boolean NOT NULL DEFAULT false,
    -- The memories that its text came from. NULL: any of its members.
    sources   uuid[],
    -- It has members that the model has not judged.
    outgrown  boolean NOT NULL DEFAULT false,
    -- It came of a split, and is not split again.
    is_part   boolean NOT NULL DEFAULT false,
    -- The scan that last asked for a draft.
    job_id    uuid
);

CREATE TABLE rumen.questions (
    id             uuid PRIMARY KEY REFERENCES rumen_questions ON DELETE CASCADE,
    kind           text NOT NULL CHECK (kind IN ('disagreement', 'recurring', 'open')),
    pattern_id     uuid NOT NULL,
    projects       text[] NOT NULL,
    sources        uuid[] NOT NULL,
    content_hashes text[] NOT NULL
);
CREATE INDEX questions_pattern ON rumen.questions (pattern_id);
CREATE INDEX questions_sources ON rumen.questions USING gin (sources);

-- The memory that an answer or a ratification becomes. The id is the question's or the doctrine's.
CREATE TABLE rumen.decisions (
    id           uuid PRIMARY KEY,
    project      text NOT NULL,
    source_type  text NOT NULL,
    metadata     jsonb NOT NULL,
    -- Held only until the memory is written.
    content      text,
    content_hash text NOT NULL,
    memory_id    uuid,
    -- Why the memory has to wait.
    parked       text
);

-- Each insight's copy in memory_items.
CREATE TABLE rumen.written_back (
    id          uuid PRIMARY KEY,
    memory_id   uuid,
    text_hash   text,
    -- Of the row as Rumen wrote it.
    fingerprint text,
    -- A client changed or removed the copy, so Rumen leaves it alone and writes no other.
    owners      boolean NOT NULL DEFAULT false,
    parked      text
);
