-- name: gauges
SELECT extract(epoch FROM clock_timestamp())::float8 AS now, extract(epoch FROM at)::float8 AS heartbeat_at,
       EXISTS (SELECT FROM rumen.tasks WHERE call IS NOT NULL AND due_at < now() - make_interval(secs => %(stalled)s))
           AS calls_overdue,
       ARRAY(SELECT unnest(@excluded_projects)) AS excluded_projects,
       coalesce(pg_current_wal_lsn() - restart_lsn, 0)::bigint AS wal_bytes, safe_wal_size AS wal_bytes_left
FROM rumen.pulse LEFT JOIN pg_replication_slots ON slot_name = %(slot)s AND database = current_database()

-- name: model_work
-- Work on hold may be as large as the store, and this does not read it.
SELECT coalesce(extract(epoch FROM now() - min(created_at) FILTER (WHERE state = 'queued')), 0)::float8 AS gate,
       coalesce(extract(epoch FROM now() - min(created_at) FILTER (WHERE state <> 'queued')), 0)::float8 AS calls
FROM rumen.tasks WHERE state IN ('queued', 'admitted', 'running')

-- name: backlog
SELECT CASE WHEN state IN ('admitted', 'running') THEN 'calls' WHEN state = 'queued' THEN 'gate' ELSE state END AS stage,
       name, reason, count(*) AS events, extract(epoch FROM now() - min(since))::float8 AS seconds
FROM (SELECT state, pass AS name, CASE WHEN state IN ('parked', 'failed') THEN reason
                 WHEN state = 'queued' THEN 'waiting for a free model call' ELSE 'in a model call' END AS reason,
             created_at AS since FROM rumen.tasks
      UNION ALL
      SELECT 'parked', stage, reason, at FROM rumen.outcomes o
      WHERE outcome = 'parked' AND NOT EXISTS (SELECT FROM rumen.tasks t WHERE (t.pass, t.key) = (o.stage, o.id))
        AND NOT EXISTS (SELECT FROM rumen.queue q WHERE (q.kind, q.id) = (o.stage, o.id))
      UNION ALL
      SELECT CASE WHEN parked THEN 'parked' ELSE 'scheduled' END, kind, reason, since FROM rumen.queue
      UNION ALL
      SELECT 'scheduled', 'doctrine', @awaits_scan, now() FROM rumen.cluster_marks GROUP BY memory_id
      UNION ALL
      SELECT 'replay', name, 'waiting for its turn in a replay', created_at FROM rumen.replay_steps, unnest(ids)
      WHERE result IS NULL AND NOT (shared AND started)
      UNION ALL
      SELECT 'delivery', 'events', 'waiting to be published', at FROM rumen.events
      WHERE NOT published AND at < now() - interval '5 seconds'
      UNION ALL
      SELECT 'delivery', 'webhook', 'waiting to be sent to webhook ' || left(webhook::text, 8), at FROM rumen.deliveries d
      WHERE NOT EXISTS (SELECT FROM rumen.dead_letters WHERE id = d.id)
      UNION ALL
      SELECT 'failed', stage, reason, at FROM rumen.dead_letters) waiting
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 2, 3
