-- name: best_unseen
-- An insight's claim to attention halves in a week.
SELECT id FROM public.rumen_insights WHERE NOT acted_upon
ORDER BY confidence / (1 + greatest(extract(epoch FROM now() - created_at), 0) / 604800) DESC, id LIMIT %(limit)s

-- name: totals
SELECT (SELECT count(*) FROM public.rumen_insights WHERE NOT acted_upon) AS unseen_insights,
       (SELECT count(*) FROM public.rumen_questions WHERE answered_at IS NULL) AS open_questions,
       (SELECT count(*) FROM public.doctrine_registry WHERE status = ANY (%(to_review)s)) AS doctrine_to_review,
       @today - 1 AS yesterday, coalesce(sum(calls), 0) AS calls, round(coalesce(sum(usd), 0), 6)::float8 AS usd
FROM rumen.ledger WHERE day = @today - 1

-- name: mark_seen
UPDATE public.rumen_insights SET acted_upon = true WHERE id = ANY (%(ids)s)
