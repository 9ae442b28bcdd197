-- fragment: space_is_small
-- Over `q.space`: it shares the index, and has so little of it that reading all its n documents is quicker than a
-- filtered walk of the graph, which meets N / n vectors for each of its own and may give up before it has enough.
((SELECT min(space) <> max(space) FROM rumen.documents)
 AND coalesce((SELECT documents FROM rumen.frequencies WHERE term = 0 AND space = q.space), 0) ^ 2
     < 100 * (SELECT max(arrival) FROM rumen.documents))

-- fragment: sharing_terms
-- Over `q (space, is_small, terms)`: the space's documents that hold any of the terms.
-- A term that is rare in a small space may be common in the store. `coalesce` keeps each branch on its own index.
(SELECT * FROM rumen.documents WHERE q.is_small AND space = q.space AND coalesce(terms && q.terms, false)
 UNION ALL
 SELECT * FROM rumen.documents WHERE NOT q.is_small AND terms && q.terms AND coalesce(space = q.space, false))
