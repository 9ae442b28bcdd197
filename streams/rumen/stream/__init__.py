"""Kafka and Faust: topics, agents, capture and monitoring."""
