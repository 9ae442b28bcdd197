-- `takes_over`: whoever had this relation to the object before has it no longer.
ALTER TABLE rumen.claims DROP CONSTRAINT claims_stance_check;
UPDATE rumen.claims c
SET stance = CASE WHEN source IN (SELECT closed_by FROM rumen.facts) THEN 'replaces' ELSE 'holds' END
WHERE stance = 'resumes';
ALTER TABLE rumen.claims ADD CHECK (stance IN ('holds', 'ends', 'replaces', 'takes_over'));
