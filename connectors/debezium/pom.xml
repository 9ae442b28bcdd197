<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of Debezium's Postgres connector, as one Connect plugin. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>rumen</groupId>
  <artifactId>debezium</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>3.7.1.Final</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <includeScope>runtime</includeScope>
          <!-- Connect has these already. -->
          <excludeGroupIds>org.apache.kafka,org.slf4j,jakarta.ws.rs</excludeGroupIds>
          <excludeArtifactIds>zstd-jni,lz4-java,snappy-java</excludeArtifactIds>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
