# Laid over docker-compose.yml. The servers share one network stack and keep their port numbers,
# so that the tests and Debezium reach them by the same addresses.
services:
  postgres:
    environment:
      PGPORT: ${TEST_POSTGRES_PORT}
    ports: !override
      - 127.0.0.1:${TEST_POSTGRES_PORT}:${TEST_POSTGRES_PORT}
      - 127.0.0.1:${TEST_KAFKA_PORT}:${TEST_KAFKA_PORT}
      - 127.0.0.1:${TEST_CONNECT_PORT}:8083
  kafka:
    network_mode: service:postgres
    environment:
      KAFKA_LISTENERS: CLIENTS://:${TEST_KAFKA_PORT},CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CLIENTS://127.0.0.1:${TEST_KAFKA_PORT}
    healthcheck:
      test: [CMD, bash, -c, "exec 3<> /dev/tcp/127.0.0.1/${TEST_KAFKA_PORT}"]
  connect:
    network_mode: service:postgres
    environment:
      RUMEN_BROKER: 127.0.0.1:${TEST_KAFKA_PORT}
