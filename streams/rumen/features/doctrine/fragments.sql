-- fragment: lost_members
-- Over `doctrine_registry r`: the members that are no longer as they joined.
ARRAY(SELECT id FROM unnest(r.cluster_member_ids, r.member_content_hashes) origin (id, version)
      WHERE id IS NOT NULL AND NOT @intact)

-- fragment: doctrine
-- The registry as it will be once a worker has caught up, by the rules of `features/doctrine/feature.py`.
(SELECT r.id, r.space, r.occurrence_count, r.rejection_reason, r.created_at, r.updated_at, @why_parked AS parked,
        CASE WHEN is_erased AND r.status = 'drafted' OR is_returning AND r.status = 'ratified' THEN 'candidate'
             ELSE r.status END AS status,
        CASE WHEN NOT is_erased THEN r.title END AS title,
        CASE WHEN NOT is_erased THEN r.doctrine_text END AS text,
        CASE WHEN is_erased THEN '[]' ELSE r.evidence END AS evidence,
        CASE WHEN is_erased THEN '{}' ELSE r.trigger_hints END AS trigger_hints,
        CASE WHEN NOT is_erased THEN d.memory_id END AS memory_id,
        CASE WHEN lost = '{}' THEN r.projects
             ELSE ARRAY(SELECT DISTINCT project FROM rumen.documents WHERE id = ANY (kept)) END AS projects,
        kept AS source_memory_ids
 FROM public.doctrine_registry r LEFT JOIN rumen.doctrines noted USING (id) LEFT JOIN rumen.decisions d USING (id),
      LATERAL (SELECT @lost_members AS lost, EXISTS (
          SELECT FROM rumen.borrowings b WHERE holder = r.id::text AND NOT @borrowing_is_intact) AS is_returning
          OFFSET 0) losses,
      LATERAL (SELECT ARRAY(SELECT id FROM unnest(r.cluster_member_ids) id WHERE id <> ALL (lost)) AS kept,
                      lost && coalesce(noted.sources, lost) OR is_returning OR NOT @decision_is_intact AS is_erased
               OFFSET 0) effects
 WHERE (noted.own AND NOT noted.returned AND r.status IN ('candidate', 'drafted')
        AND lost <> '{}' AND cardinality(kept) < 3) IS NOT TRUE)
