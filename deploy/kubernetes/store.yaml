apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: rumen-store
spec:
  instances: 2
  # The standard image has pgvector.
  imageName: ghcr.io/cloudnative-pg/postgresql:18-standard-trixie
  storage:
    size: 20Gi
  postgresql:
    parameters:
      wal_level: logical
      max_slot_wal_keep_size: 2GB
      # Statements can quote a memory.
      log_min_messages: log
  bootstrap:
    initdb:
      database: rumen
      owner: rumen
      postInitApplicationSQL: [CREATE EXTENSION vector]
  managed:
    roles:
      - {name: rumen, login: true, replication: true}
