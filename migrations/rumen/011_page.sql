-- Insights that a person has dismissed. No foreign key, so that one stays dismissed when it is derived again.
CREATE TABLE rumen.dismissed (
    id uuid PRIMARY KEY
);
