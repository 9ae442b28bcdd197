"""Sets up Debezium's capture, and keeps it going."""
