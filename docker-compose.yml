# Needs four secrets in .env: docs/deploy.md shows how to make them.
name: rumen

x-rumen: &rumen
  build: .
  # Model keys and any other setting.
  env_file:
    - path: .env
      required: false
  environment: &addresses
    DATABASE_URL: postgresql://rumen:${RUMEN_DATABASE_PASSWORD:?see docs/deploy.md}@postgres:5432/rumen
    RUMEN_KAFKA_URL: kafka://rumen:${RUMEN_KAFKA_PASSWORD:?see docs/deploy.md}@kafka:9092
    RUMEN_CONNECT_URL: http://rumen:${RUMEN_CONNECT_PASSWORD:?see docs/deploy.md}@connect:8083
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  init: true

x-after-migrate: &after-migrate
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}

x-retry_for: &retry_for
  interval: 5s
  timeout: 5s
  start_period: 90s

services:
  postgres:
    image: pgvector/pgvector:0.8.6-pg18
    restart: unless-stopped
    # The last setting keeps statements, which can quote a memory, out of the log.
    command: >-
      postgres -c wal_level=logical -c max_slot_wal_keep_size=2GB -c max_connections=200
      -c max_replication_slots=20 -c max_wal_senders=20 -c log_min_messages=log
    environment:
      POSTGRES_USER: rumen
      POSTGRES_PASSWORD: ${RUMEN_DATABASE_PASSWORD:?see docs/deploy.md}
    # Building a vector index in parallel needs more than Docker's 64 MB.
    shm_size: 256m
    ports: ["127.0.0.1:${RUMEN_POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *retry_for
      # Over TCP, since the image's first start answers on the socket before it is ready.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rumen]

  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CLIENTS://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CLIENTS://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CLIENTS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_LISTENER_NAME_CLIENTS_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required username="rumen"
        password="${RUMEN_KAFKA_PASSWORD:?see docs/deploy.md}" user_rumen="${RUMEN_KAFKA_PASSWORD:?see docs/deploy.md}";
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_HEAP_OPTS: -Xmx512m
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *retry_for
      test: [CMD, bash, -c, "exec 3<> /dev/tcp/127.0.0.1/9092"]

  connect:
    image: quay.io/debezium/connect:3.7.1.Final
    restart: unless-stopped
    entrypoint: [bash, /rumen/connect.sh]
    environment:
      RUMEN_CONNECTORS: /rumen/connectors
      RUMEN_BROKER: kafka:9092
      RUMEN_DATABASE_PASSWORD: ${RUMEN_DATABASE_PASSWORD:?see docs/deploy.md}
      RUMEN_KAFKA_PASSWORD: ${RUMEN_KAFKA_PASSWORD:?see docs/deploy.md}
      RUMEN_CONNECT_PASSWORD: ${RUMEN_CONNECT_PASSWORD:?see docs/deploy.md}
      KAFKA_HEAP_OPTS: -Xmx512m
    volumes:
      - ./connectors:/rumen/connectors:ro,z
      - ./deploy/compose/connect.sh:/rumen/connect.sh:ro,z
    depends_on:
      postgres: {condition: service_healthy}
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *retry_for
      test: [CMD-SHELL, 'echo "user=rumen:$$RUMEN_CONNECT_PASSWORD" | curl -fsS -K - http://127.0.0.1:8083/health']

  migrate:
    <<: *rumen
    command: [migrate, --create-store]
    depends_on:
      connect: {condition: service_healthy}

  worker:
    <<: [*rumen, *after-migrate]
    command: [worker]
    deploy:
      replicas: ${RUMEN_WORKERS:-1}
    healthcheck:
      test: [CMD, rumen, status]
      interval: 60s
      timeout: 30s
      start_period: 90s

  api:
    <<: [*rumen, *after-migrate]
    command: [serve, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *addresses
      RUMEN_API_TOKEN: ${RUMEN_API_TOKEN:?see docs/deploy.md}
    ports: ["127.0.0.1:${RUMEN_API_PORT:-8080}:8080"]
    healthcheck:
      <<: *retry_for
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  postgres:
  kafka:
