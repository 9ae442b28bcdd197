-- docs/attach.md prints these for people whose machine is gone. A test keeps the two alike.

-- name: rows
DO $$
DECLARE
    n bigint;
BEGIN
    DELETE FROM public.rumen_insights WHERE id IN (SELECT id FROM rumen.patterns);
    GET DIAGNOSTICS n = ROW_COUNT;
    RAISE INFO 'insights deleted: %', n;
END $$;

-- name: tables
DO $$
DECLARE
    steps text[] := ARRAY(SELECT undo FROM rumen.changes ORDER BY step DESC);
    step text;
BEGIN
    DROP SCHEMA rumen CASCADE;
    FOREACH step IN ARRAY steps LOOP
        EXECUTE step;
    END LOOP;
END $$;
