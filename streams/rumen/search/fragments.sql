-- fragment: cost_of_reading_space
-- Over `q.space`: reading all its n documents, against a filtered walk of the graph, which meets N / n vectors for
-- each of its own and may give up before it has enough. NULL if no other space shares the index.
(CASE WHEN (SELECT min(space) <> max(space) FROM rumen.documents)
      THEN coalesce((SELECT documents FROM rumen.frequencies WHERE term = 0 AND space = q.space), 0) ^ 2
           / (SELECT max(arrival) FROM rumen.documents) END)

-- fragment: space_is_small
coalesce(@cost_of_reading_space < 100, false)

-- fragment: sharing_terms
-- Over `q (space, is_small, terms)`: the space's documents that hold any of the terms.
-- A term that is rare in a small space may be common in the store. `coalesce` keeps each branch on its own index.
(SELECT * FROM rumen.documents WHERE q.is_small AND space = q.space AND coalesce(terms && q.terms, false)
 UNION ALL
 SELECT * FROM rumen.documents WHERE NOT q.is_small AND terms && q.terms AND coalesce(space = q.space, false))
