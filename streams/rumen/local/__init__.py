"""Fetches and supervises Postgres, Kafka and Connect on one machine."""
