-- name: insight
SELECT insight_text AS text, p.kind, p.method, confidence::float8, projects, source_memory_ids
FROM public.rumen_insights i JOIN rumen.patterns p USING (id)
WHERE id = %(id)s AND i.space = %(space)s AND @insight_is_intact

-- name: question
SELECT question AS text, context, kind, projects, sources AS source_memory_ids
FROM public.rumen_questions JOIN rumen.questions q USING (id)
WHERE id = %(id)s AND space = %(space)s AND @question_is_intact

-- name: doctrine
SELECT text, title, status, projects, source_memory_ids FROM @doctrine r
WHERE id = %(id)s AND space = %(space)s AND text IS NOT NULL
