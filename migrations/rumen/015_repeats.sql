-- A memory is a copy only of another in its own project.

DROP INDEX rumen.documents_copies;
CREATE UNIQUE INDEX documents_copies ON rumen.documents (copy_key, project) WHERE kind = 'memory';

-- With no outcome, a memory that was skipped for another project's text is found by the next sweep.
DO $$ BEGIN IF current_setting('rumen.mapped', true) = 'true' THEN RETURN; END IF;
DELETE FROM rumen.outcomes o USING public.memory_items copy, rumen.documents original
WHERE o.stage = 'extract' AND copy.id = o.id AND original.id = o.about AND original.project <> copy.project;
END $$;
