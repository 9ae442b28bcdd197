-- Conversations, what was read in them, and the temporal graph that follows from that.

CREATE TABLE rumen.episodes (
    id          uuid PRIMARY KEY,
    project     text NOT NULL,
    -- Tells a repeated request from another one with the same id.
    fingerprint text NOT NULL,
    -- Redacted. NULL once forgotten: the row stays, so that a repeated request cannot bring it back.
    messages    jsonb,
    size        integer NOT NULL,
    characters  integer NOT NULL,
    received_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- Each is also a document of kind 'turn', with the same id.
CREATE TABLE rumen.turns (
    id         uuid PRIMARY KEY,
    episode_id uuid NOT NULL REFERENCES rumen.episodes,
    position   integer NOT NULL,
    message_id text,
    speaker    text NOT NULL,
    at         timestamptz NOT NULL,
    UNIQUE (episode_id, position)
);

-- As much of an episode or a memory, its owner, as the model reads in one call. The first has the owner's id.
CREATE TABLE rumen.passages (
    id      uuid PRIMARY KEY,
    owner   uuid NOT NULL,
    feed    text NOT NULL,
    -- The owner's version.
    hash    text NOT NULL,
    -- Documents, and the characters to take from each.
    sources uuid[] NOT NULL,
    starts  integer[] NOT NULL,
    ends    integer[] NOT NULL,
    read    boolean NOT NULL DEFAULT false
);
CREATE INDEX passages_owner ON rumen.passages (owner);
CREATE INDEX passages_sources ON rumen.passages USING gin (sources) WITH (fastupdate = off);
CREATE INDEX passages_unread ON rumen.passages (feed) WHERE NOT read;

-- Mentions and claims are what one passage says, whatever else is known. A key is a normalised name.
CREATE TABLE rumen.mentions (
    passage uuid NOT NULL REFERENCES rumen.passages,
    project text NOT NULL,
    source  uuid NOT NULL,
    at      timestamptz NOT NULL,
    key     text NOT NULL,
    name    text NOT NULL,
    type    text NOT NULL,
    summary text NOT NULL,
    -- The key that this is an alias of.
    same_as text
);
CREATE INDEX mentions_passage ON rumen.mentions (passage);
CREATE INDEX mentions_source ON rumen.mentions (source);
CREATE INDEX mentions_key ON rumen.mentions (project, key, at);
CREATE INDEX mentions_same_as ON rumen.mentions (project, same_as) WHERE same_as IS NOT NULL;

CREATE TABLE rumen.claims (
    passage     uuid NOT NULL REFERENCES rumen.passages,
    project     text NOT NULL,
    source      uuid NOT NULL,
    at          timestamptz NOT NULL,
    -- Orders the claims of one moment.
    place       bigint NOT NULL,
    subject     text NOT NULL,
    predicate   text NOT NULL,
    object      text NOT NULL,
    object_type text NOT NULL,
    purpose     text NOT NULL,
    stance      text NOT NULL CHECK (stance IN ('holds', 'ends', 'replaces', 'resumes'))
);
CREATE INDEX claims_passage ON rumen.claims (passage);
CREATE INDEX claims_subject ON rumen.claims (project, subject);
CREATE INDEX claims_object ON rumen.claims (project, object);

-- Entities, names and facts are a function of the mentions and claims, worked out again when those change.
CREATE TABLE rumen.entities (
    id      uuid PRIMARY KEY,
    project text NOT NULL,
    name    text NOT NULL,
    type    text NOT NULL
);

CREATE TABLE rumen.names (
    project   text NOT NULL,
    key       text NOT NULL,
    hash      uuid NOT NULL GENERATED ALWAYS AS (md5(key)::uuid) STORED,
    entity_id uuid NOT NULL REFERENCES rumen.entities ON DELETE CASCADE,
    PRIMARY KEY (project, key)
);
CREATE INDEX names_hash ON rumen.names (hash);
CREATE INDEX names_entity ON rumen.names (entity_id);

-- One row for each period in which a fact held. Each is also a document of kind 'fact', with the same id.
CREATE TABLE rumen.facts (
    id        uuid PRIMARY KEY,
    project   text NOT NULL,
    subject   uuid NOT NULL,
    predicate text NOT NULL,
    object    uuid NOT NULL,
    text      text NOT NULL,
    t_valid   timestamptz NOT NULL,
    t_invalid timestamptz,
    -- Turns and memories, oldest first.
    sources   uuid[] NOT NULL,
    closed_by uuid
);
CREATE INDEX facts_subject ON rumen.facts (subject, t_valid);
CREATE INDEX facts_object ON rumen.facts (object, t_valid);
CREATE INDEX facts_sources ON rumen.facts USING gin (sources) WITH (fastupdate = off);
