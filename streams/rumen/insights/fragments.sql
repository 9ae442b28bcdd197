-- fragment: insight_is_intact
-- Over an insight `i`. One with no pattern is the original Rumen's, and its sources need not be indexed.
(CASE WHEN EXISTS (SELECT FROM rumen.patterns WHERE id = i.id)
      THEN NOT EXISTS (
          SELECT FROM (SELECT i.id, i.source_memory_ids AS sources) made, LATERAL @indexed_origins origin
          WHERE NOT @intact)
      ELSE NOT i.projects && @private_projects AND NOT EXISTS (
          SELECT FROM (SELECT id, (SELECT content_hash FROM rumen.inherited_sources WHERE insight = i.id AND source = id)
                       FROM unnest(i.source_memory_ids) id) origin (id, version)
          WHERE NOT @intact) END)

-- fragment: counted_insights
-- The caller's, in a project or in all. Checking every source would take seconds in a large store, and a number shows
-- no text. So past the newest 1,000, one that a worker has yet to withdraw still counts.
(SELECT * FROM (
     SELECT id, acted_upon, projects, source_memory_ids, row_number() OVER (ORDER BY created_at DESC) AS place
     FROM public.rumen_insights WHERE space = @space AND @is_about_project) i
 WHERE CASE WHEN place > 1000 THEN true ELSE @insight_is_intact END)

-- fragment: is_dismissed
-- Over an insight `i`: a person has dismissed it, or one that it is like.
EXISTS (SELECT FROM rumen.dismissed WHERE id IN (i.id, (SELECT like_id FROM rumen.patterns WHERE id = i.id)))

-- fragment: is_news
-- Over an insight `i`: it belongs in the briefing.
(NOT i.acted_upon AND NOT @is_dismissed
 AND NOT EXISTS (SELECT FROM rumen.patterns WHERE id = i.id AND kind = 'duplicate'))

-- fragment: next_revision
-- A revision is a time in microseconds. From a plain count, one space could tell how busy the others are.
-- Spaces draw them side by side, so while the clock is behind the sequence, none may set that back.
greatest(CASE WHEN @microseconds > coalesce(pg_sequence_last_value('rumen.revisions'), 0)
              THEN setval('rumen.revisions', @microseconds) END, nextval('rumen.revisions'))

-- fragment: microseconds
(1e6 * extract(epoch FROM clock_timestamp()))::bigint

-- fragment: withdrawals
(SELECT subject AS id, space, revision FROM rumen.events WHERE type = 'rumen.insight.withdrawn') withdrawal
