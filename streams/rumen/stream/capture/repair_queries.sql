-- name: note_streaming
WITH seen AS (
    SELECT active_pid || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS reader FROM pg_replication_slots
    WHERE slot_name = %(name)s AND database = current_database() AND active)
UPDATE rumen.capture_watch w SET reader = seen.reader, idle_since = NULL, repairs = 0, repair_at = '-infinity'
FROM seen WHERE w.reader <> seen.reader OR w.idle_since IS NOT NULL RETURNING true

-- name: note_idle
UPDATE rumen.capture_watch SET idle_since = coalesce(idle_since, now())
RETURNING extract(epoch FROM now() - greatest(idle_since, repair_at))::float8 AS seconds, repairs,
          EXISTS (SELECT FROM pg_replication_slots
                  WHERE slot_name = %(name)s AND database = current_database() AND active) AS connected

-- name: claim
UPDATE rumen.capture_watch
SET repairs = repairs + 1, repair_at = now() + make_interval(secs => least(3 * 2 ^ least(repairs, 5), 60))
WHERE repair_at <= now() RETURNING true

-- name: start_afresh
UPDATE rumen.capture_watch SET repairs = 0, idle_since = NULL, repair_at = least(repair_at, now() + interval '3 seconds')
