-- API tokens that reach one space. The token itself is stored nowhere.
CREATE TABLE rumen.tokens (
    id         uuid PRIMARY KEY,
    -- SHA-256. A token has 256 random bits, so a slow hash would add nothing.
    hash       bytea NOT NULL UNIQUE,
    space      text NOT NULL,
    read_only  boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
