-- The worker that holds the duty's lease. The lease lasts for as long as that worker's heartbeat does.
ALTER TABLE rumen.duties ADD worker uuid;
