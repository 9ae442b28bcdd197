"""Topics, the dispatcher and the agents: everything that speaks Kafka."""
