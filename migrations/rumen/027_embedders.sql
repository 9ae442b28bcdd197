ALTER TABLE rumen.installation DROP CONSTRAINT installation_embedder_check;
ALTER TABLE rumen.next_generation DROP CONSTRAINT next_generation_embedder_check;

-- The embedders other than the default one, with the scale of their cosines. One that a user names gets its own table
-- of vectors when it is chosen.
CREATE TABLE rumen.embedders (
    name    text PRIMARY KEY,
    -- The stretch that the probe texts gave.
    probed  double precision,
    -- The stretch in force, and the size of the sample that it was measured on.
    stretch double precision,
    sampled integer NOT NULL DEFAULT 0
);
-- Its vectors may all come from the store, so it starts from the default's scale, with no request for the probes.
INSERT INTO rumen.embedders VALUES ('openai', 1, 1);
CREATE TRIGGER written AFTER UPDATE ON rumen.embedders EXECUTE FUNCTION rumen.count_index_write();
