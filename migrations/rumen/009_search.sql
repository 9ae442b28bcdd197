-- What search adds to the index: derived documents, a version for its cache, and vaults.

-- The documents that an insight or a draft of doctrine was written from.
ALTER TABLE rumen.documents ADD sources uuid[];
CREATE INDEX documents_sources ON rumen.documents USING gin (sources) WITH (fastupdate = off) WHERE sources IS NOT NULL;

-- A small part of the index is scored exactly, where a filtered graph walk would be slow and miss things.
CREATE INDEX vectors_local_project ON rumen.vectors_local (project);
CREATE INDEX vectors_openai_project ON rumen.vectors_openai (project);
CREATE INDEX vectors_local_notes ON rumen.vectors_local (kind) WHERE kind = 'note';
CREATE INDEX vectors_openai_notes ON rumen.vectors_openai (kind) WHERE kind = 'note';

-- Documents that no feed brings to the embedder.
CREATE TABLE rumen.unembedded (
    id    uuid PRIMARY KEY REFERENCES rumen.documents ON DELETE CASCADE,
    place bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE
);

-- The sum of `writes` rises with every commit that changes the index. Each writer counts in a row that no
-- other holds, so none waits, and there are only as many rows as there have been writers at once.
CREATE TABLE rumen.index_writes (
    slot   integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    writes bigint NOT NULL DEFAULT 1
) WITH (fillfactor = 10);

CREATE FUNCTION rumen.count_index_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE rumen.index_writes SET writes = writes + 1
    WHERE slot = (SELECT slot FROM rumen.index_writes LIMIT 1 FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO rumen.index_writes DEFAULT VALUES;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER written AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON rumen.documents
    EXECUTE FUNCTION rumen.count_index_write();
CREATE TRIGGER written AFTER INSERT ON rumen.vectors_local EXECUTE FUNCTION rumen.count_index_write();
CREATE TRIGGER written AFTER INSERT ON rumen.vectors_openai EXECUTE FUNCTION rumen.count_index_write();

CREATE TABLE rumen.vaults (
    id      uuid PRIMARY KEY,
    path    text NOT NULL UNIQUE,
    project text NOT NULL,
    -- The folder's inode, which tells it from an empty mount point of the same name.
    inode   text NOT NULL
);

CREATE TABLE rumen.notes (
    id        uuid PRIMARY KEY,
    vault_id  uuid NOT NULL REFERENCES rumen.vaults ON DELETE CASCADE,
    path      text NOT NULL,
    -- The file's size and times when it was read.
    stamp     text NOT NULL,
    -- Keys of its title and aliases.
    names     text[] NOT NULL,
    -- Every way to link to it, and where its own links and embeds point.
    addresses text[] NOT NULL,
    links     text[] NOT NULL,
    -- Documents of kind 'note', in order, whose `session` is this id.
    sections  uuid[] NOT NULL
);
CREATE INDEX notes_vault ON rumen.notes (vault_id);
CREATE INDEX notes_names ON rumen.notes USING gin (names) WITH (fastupdate = off);
CREATE INDEX notes_addresses ON rumen.notes USING gin (addresses) WITH (fastupdate = off);
CREATE INDEX notes_links ON rumen.notes USING gin (links) WITH (fastupdate = off);
