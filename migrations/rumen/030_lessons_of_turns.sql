-- A lesson that the model quoted from a conversation. It counts as a memory for as long as its turn is indexed.
CREATE TABLE rumen.lessons (
    id         uuid PRIMARY KEY,
    passage    uuid NOT NULL,
    turn       uuid NOT NULL,
    space      text NOT NULL,
    project    text NOT NULL,
    created_at timestamptz NOT NULL,
    -- Its episode, its turn, and the caller's id for that message.
    key        jsonb NOT NULL,
    text       text NOT NULL
);
CREATE INDEX lessons_passage ON rumen.lessons (passage);
