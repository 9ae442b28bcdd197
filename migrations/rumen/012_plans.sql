-- Prepares a statement unless this server connection already has it. Called in the transaction that executes it,
-- so it is safe behind a pooler. The settings last until that transaction ends.
CREATE FUNCTION rumen.keep_plan(title text, body text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A plan that was made for small tables stays in use while they grow.
    SET LOCAL enable_seqscan = off;
    SET LOCAL plan_cache_mode = force_generic_plan;
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE name = title) THEN
        EXECUTE format('PREPARE %I AS %s', title, body);
    END IF;
END $$;
