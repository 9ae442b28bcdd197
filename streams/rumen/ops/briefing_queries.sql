-- name: best_unseen
-- An insight's claim to attention halves in a week.
SELECT id FROM (
    SELECT id, projects, source_memory_ids,
           confidence / (1 + greatest(extract(epoch FROM now() - created_at), 0) / 604800) AS claim
    FROM public.rumen_insights i WHERE space = @space AND @is_news AND @is_about_project
    ORDER BY claim DESC, id OFFSET 0) i
WHERE @insight_is_intact
ORDER BY claim DESC, id LIMIT %(limit)s

-- name: totals
SELECT (SELECT count(*) FROM @counted_insights i WHERE @is_news) AS unseen_insights,
       (SELECT count(*) FROM public.rumen_questions LEFT JOIN rumen.questions q USING (id)
        WHERE space = @space AND answered_at IS NULL AND @is_about_project
          AND @question_is_intact AND NOT @question_is_dismissed) AS open_questions,
       (SELECT count(*) FROM @doctrine r WHERE space = @space AND status = ANY (%(to_review)s)
          AND @is_about_project) AS doctrine_to_review,
       @today - 1 AS yesterday, coalesce(sum(calls), 0) AS calls, round(coalesce(sum(usd), 0), 6)::float8 AS usd
FROM rumen.spend WHERE day = @today - 1 AND space = @space

-- name: mark_seen
UPDATE public.rumen_insights SET acted_upon = true WHERE id = ANY (%(ids)s)
