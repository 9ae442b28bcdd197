#!/bin/bash
# Starts Kafka Connect on the settings that every way of running shares, plus this deployment's own.
set -euo pipefail
umask 077
cd "$(mktemp -d)"

{
    cat "$RUMEN_CONNECTORS/connect-worker.properties"
    echo "bootstrap.servers=$RUMEN_BROKER"
    echo "group.id=rumen-connect"
    echo "config.storage.topic=rumen-connect-configs"
    echo "offset.storage.topic=rumen-connect-offsets"
    echo "status.storage.topic=rumen-connect-status"
    echo "plugin.path=$KAFKA_CONNECT_PLUGINS_DIR"
    # Whoever reaches Connect can run code in it.
    echo "rest.extension.classes=org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension"
    for client in "" producer. consumer. admin.; do
        echo "${client}security.protocol=SASL_PLAINTEXT"
        echo "${client}sasl.mechanism=PLAIN"
        echo "${client}sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required" \
            "username=\"rumen\" password=\"$RUMEN_KAFKA_PASSWORD\";"
    done
} > worker.properties
echo "rumen=$RUMEN_CONNECT_PASSWORD" > users.properties
echo 'KafkaConnect { org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required' \
    'file="users.properties"; };' > jaas.conf

# Only the image's own entrypoint, which this replaces, gives Connect a log.
cat > log4j2.properties <<'END'
appender.console.type=Console
appender.console.name=console
appender.console.layout.type=PatternLayout
appender.console.layout.pattern=%d{ISO8601} %p %c{1} %m%n
rootLogger.level=INFO
rootLogger.appenderRef.console.ref=console
END

export KAFKA_LOG4J_OPTS="-Dlog4j2.configurationFile=$PWD/log4j2.properties"
export KAFKA_OPTS="-Djava.security.auth.login.config=jaas.conf"
exec "$KAFKA_HOME/bin/connect-distributed.sh" worker.properties
