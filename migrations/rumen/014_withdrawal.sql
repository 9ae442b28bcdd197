-- What it takes to hide and withdraw all that came from a source.

-- Runs a query only when its rows are needed. Until then, the tables that it names are not locked and need not exist.
CREATE FUNCTION rumen.when_needed(query text) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE query;
END $$;

-- The text that each source had when Rumen first saw an insight that something else wrote.
CREATE TABLE rumen.inherited_sources (
    insight      uuid NOT NULL,
    source       uuid NOT NULL,
    content_hash text NOT NULL,
    PRIMARY KEY (insight, source)
);
INSERT INTO rumen.inherited_sources
SELECT i.id, m.id, md5(m.content) FROM rumen_insights i JOIN public.memory_items m ON m.id = ANY (i.source_memory_ids)
WHERE NOT EXISTS (SELECT FROM rumen.patterns p WHERE p.id = i.id);
