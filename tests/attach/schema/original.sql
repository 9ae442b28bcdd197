-- The original Rumen's tables in their early, looser form, each with a row of its own.

CREATE TABLE rumen_jobs (
    id                  uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    triggered_by        text NOT NULL,
    status              text NOT NULL CHECK (status IN ('pending', 'running', 'done', 'failed')),
    sessions_processed  integer NOT NULL DEFAULT 0,
    insights_generated  integer NOT NULL DEFAULT 0,
    questions_generated integer NOT NULL DEFAULT 0,
    error_message       text,
    source_session_ids  uuid[] NOT NULL DEFAULT '{}',
    started_at          timestamptz NOT NULL,
    completed_at        timestamptz,
    created_at          timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX idx_rumen_jobs_status ON rumen_jobs (status);

CREATE TABLE rumen_insights (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job_id            uuid REFERENCES rumen_jobs,
    source_memory_ids uuid[] NOT NULL DEFAULT '{}',
    projects          text[] NOT NULL DEFAULT '{}',
    insight_text      text NOT NULL,
    confidence        numeric NOT NULL DEFAULT 0,
    acted_upon        boolean NOT NULL DEFAULT false,
    created_at        timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE rumen_questions (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job_id      uuid REFERENCES rumen_jobs,
    session_id  uuid,
    question    text NOT NULL,
    context     text,
    asked_at    timestamptz,
    answered_at timestamptz,
    answer      text,
    created_at  timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE doctrine_registry (
    id                            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    status                        text NOT NULL DEFAULT 'candidate' CHECK (status IN (
        'candidate', 'drafted', 'proposed', 'ratified', 'rejected', 'superseded')),
    title                         text,
    doctrine_text                 text,
    cluster_member_ids            uuid[] NOT NULL DEFAULT '{}',
    member_content_hashes         text[] NOT NULL DEFAULT '{}',
    projects                      text[] NOT NULL DEFAULT '{}',
    trigger_hints                 text[] NOT NULL DEFAULT '{}',
    centroid                      vector(1536),
    occurrence_count              integer NOT NULL DEFAULT 1,
    reinforced_after_ratification integer NOT NULL DEFAULT 0,
    origin                        text NOT NULL DEFAULT 'doctrine-scan' CHECK (origin IN ('doctrine-scan', 'manual')),
    evidence                      jsonb NOT NULL DEFAULT '[]',
    rejection_reason              text,
    synthesized_at                timestamptz,
    created_at                    timestamptz NOT NULL DEFAULT now(),
    updated_at                    timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE doctrine_registry ENABLE ROW LEVEL SECURITY;

CREATE TABLE doctrine_jobs (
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
ALTER TABLE doctrine_jobs ENABLE ROW LEVEL SECURITY;

WITH job AS (
    INSERT INTO rumen_jobs (triggered_by, status, insights_generated, started_at, completed_at)
    VALUES ('cron', 'done', 1, now() - interval '9 days', now() - interval '9 days') RETURNING id)
INSERT INTO rumen_insights (job_id, insight_text, confidence, acted_upon)
SELECT id, 'Found 3 related memories in shop.', 1.4, true FROM job;
INSERT INTO doctrine_registry (status, title, doctrine_text) VALUES ('ratified', 'Name things once', 'One name each.');
INSERT INTO doctrine_jobs (triggered_by, status, started_at, completed_at)
VALUES ('schedule', 'done', now() - interval '9 days', now() - interval '9 days');
