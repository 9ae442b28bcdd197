-- A vector for each piece of a long document, since the local embedder reads only a text's opening.
-- `start` is the piece's offset in the document's text. Only search reads these.
CREATE TABLE rumen.piece_vectors (
    id         uuid NOT NULL REFERENCES rumen.documents ON DELETE CASCADE,
    start      integer NOT NULL,
    created_at timestamptz NOT NULL,
    kind       text NOT NULL,
    space      text NOT NULL,
    project    text NOT NULL,
    embedding  halfvec(384) NOT NULL,
    PRIMARY KEY (id, start)
);
ALTER TABLE rumen.piece_vectors ALTER embedding SET STORAGE MAIN;
CREATE INDEX piece_vectors_project ON rumen.piece_vectors (space, project);
CREATE INDEX piece_vectors_nearest ON rumen.piece_vectors USING hnsw (embedding halfvec_ip_ops) WITH (ef_construction = 32);
CREATE TRIGGER written AFTER INSERT ON rumen.piece_vectors EXECUTE FUNCTION rumen.count_index_write();

INSERT INTO rumen.queue (kind, id, reason, parked)
SELECT 'pieces', id, 'waiting for the vectors of its pieces', false FROM rumen.documents d
WHERE kind IN ('memory', 'summary', 'doctrine', 'turn') AND length(text) > 800
  AND EXISTS (SELECT FROM rumen.vectors_local WHERE id = d.id);

-- The version numbers in a text, and how its hashes begin. Keywords hold only whole words, such as `v2.14.3`.
CREATE FUNCTION rumen.exact_keys(content text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT lower(found[1])
                 FROM regexp_matches(content, '\m[0-9a-fA-F]{7}|[0-9]{1,9}(?:\.[0-9]{1,9}){1,4}', 'g') found)
$$;
CREATE INDEX documents_exact ON rumen.documents USING gin (rumen.exact_keys(text)) WITH (gin_pending_list_limit = 64);

CREATE INDEX documents_project_names ON rumen.documents (space, lower(project), project);

-- Notes are read again, for their nested properties. Only a section that changes is embedded, which OpenAI would charge.
UPDATE rumen.notes SET stamp = '' WHERE (SELECT embedder FROM rumen.installation) <> 'openai';
