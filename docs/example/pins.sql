CREATE TABLE rumen.pins (
    -- The pinned memory's id.
    id      uuid PRIMARY KEY,
    title   text,
    -- Of the prompt that wrote the title.
    version text
);
