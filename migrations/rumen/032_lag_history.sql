-- Each stage's lag in seconds, as the workers have measured it over the last day.
CREATE TABLE rumen.lag_samples (
    at      timestamptz PRIMARY KEY DEFAULT clock_timestamp(),
    seconds jsonb NOT NULL
);
