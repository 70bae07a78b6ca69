# Elasticsearch for one machine: `docker compose up -d --wait`, then `stc index CORPUS --url http://localhost:9200`.
# It has no password, so keep the port on 127.0.0.1.
services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-8.19.0}
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms${ELASTICSEARCH_HEAP:-1g} -Xmx${ELASTICSEARCH_HEAP:-1g}
    ports:
      - "127.0.0.1:9200:9200"
    volumes:
      - indices:/usr/share/elasticsearch/data
    healthcheck:
      test: ["CMD", "curl", "-sf", "http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]
      interval: 5s
      timeout: 10s
      retries: 30

volumes:
  indices:
