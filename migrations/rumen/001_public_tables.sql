-- The tables that outside readers know. The original Rumen may have made them already; its rows stay.

CREATE TABLE IF NOT EXISTS rumen_jobs (
    id                  uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    triggered_by        text NOT NULL CHECK (triggered_by IN ('schedule', 'session_end', 'manual')),
    status              text NOT NULL CHECK (status IN ('pending', 'running', 'done', 'failed')),
    sessions_processed  integer NOT NULL DEFAULT 0,
    insights_generated  integer NOT NULL DEFAULT 0,
    questions_generated integer NOT NULL DEFAULT 0,
    error_message       text,
    source_session_ids  uuid[] NOT NULL DEFAULT '{}',
    started_at          timestamptz NOT NULL DEFAULT now(),
    completed_at        timestamptz
);
CREATE INDEX IF NOT EXISTS idx_rumen_jobs_status ON rumen_jobs (status);
CREATE INDEX IF NOT EXISTS idx_rumen_jobs_started_at ON rumen_jobs (started_at DESC);
CREATE INDEX IF NOT EXISTS idx_rumen_jobs_source_session_ids ON rumen_jobs USING gin (source_session_ids);

CREATE TABLE IF NOT EXISTS rumen_insights (
    id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job_id            uuid NOT NULL REFERENCES rumen_jobs ON DELETE CASCADE,
    source_memory_ids uuid[] NOT NULL DEFAULT '{}',
    projects          text[] NOT NULL DEFAULT '{}',
    insight_text      text NOT NULL,
    confidence        numeric(4, 3) NOT NULL DEFAULT 0 CHECK (confidence BETWEEN 0 AND 1),
    acted_upon        boolean NOT NULL DEFAULT false,
    created_at        timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS idx_rumen_insights_job_id ON rumen_insights (job_id);
CREATE INDEX IF NOT EXISTS idx_rumen_insights_created_at ON rumen_insights (created_at DESC);
CREATE INDEX IF NOT EXISTS idx_rumen_insights_projects ON rumen_insights USING gin (projects);
CREATE INDEX IF NOT EXISTS idx_rumen_insights_source_memory_ids ON rumen_insights USING gin (source_memory_ids);

CREATE TABLE IF NOT EXISTS rumen_questions (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job_id      uuid NOT NULL REFERENCES rumen_jobs ON DELETE CASCADE,
    session_id  uuid,
    question    text NOT NULL,
    context     text,
    asked_at    timestamptz,
    answered_at timestamptz,
    answer      text,
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS idx_rumen_questions_job_id ON rumen_questions (job_id);
CREATE INDEX IF NOT EXISTS idx_rumen_questions_session_id ON rumen_questions (session_id);
CREATE INDEX IF NOT EXISTS idx_rumen_questions_unanswered ON rumen_questions (created_at) WHERE answered_at IS NULL;
