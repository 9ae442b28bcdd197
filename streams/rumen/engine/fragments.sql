-- fragment: why_parked
-- Over a decision `d`.
(SELECT reason FROM rumen.queue queued WHERE queued.id = d.id AND queued.kind = 'decision' AND queued.parked)

-- fragment: decision_is_intact
-- Over `rumen.decisions d`: its memory, if it has one, is as the person wrote it.
(d.memory_id IS NULL OR (SELECT @intact FROM (SELECT d.memory_id AS id, d.content_hash AS version) origin))
