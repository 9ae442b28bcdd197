-- A text is held once in each project, and not once in the whole store.

DROP INDEX memory_items_content_hash_active_uidx;
-- A project's name may be longer than an index key.
CREATE UNIQUE INDEX memory_items_project_text_active_uidx ON memory_items (content_hash, md5(project)) WHERE is_active;

-- Proposals that were turned down for another project's memory are decided again, unless that memory has since been
-- retired or made private.
UPDATE memory_inbox i SET status = 'pending', rejection_reason = NULL, metadata = i.metadata - 'rumen'
FROM memory_items m
WHERE i.rejection_reason = 'duplicate' AND m.id::text = i.metadata #>> '{rumen,matched_memory_id}'
  AND m.project <> coalesce(nullif(btrim(i.project_hint, E' \t\r\n'), ''), 'global')
  AND m.is_active AND NOT m.archived AND m.superseded_by IS NULL AND m.privacy_tags = '{}';
