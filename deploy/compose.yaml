# See docs/operations.md. The passwords come from .env in this folder. PostgreSQL's goes into a URL.
name: wakeline

services:
  wakeline:
    build: { context: .., dockerfile: deploy/Dockerfile }
    environment:
      WAKELINE_CONFIG: /etc/wakeline/gateway.yaml
      DATABASE_URL: postgres://wakeline:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/wakeline?sslmode=disable
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in deploy/.env}
    # Set server.tls, or put a TLS proxy in front, before other machines may connect.
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./gateway.yaml:/etc/wakeline/gateway.yaml:ro
      - wakeline:/var/lib/wakeline
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Above server.timeouts.drain.
    stop_grace_period: 90s
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }
      clickhouse: { condition: service_started }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wakeline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets the database up answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wakeline]
      interval: 2s
      retries: 30
    restart: unless-stopped

  clickhouse:
    image: clickhouse/clickhouse-server:26.3
    environment:
      CLICKHOUSE_DB: wakeline
      CLICKHOUSE_USER: wakeline
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits: { nofile: 262144 }
    restart: unless-stopped

volumes:
  wakeline:
  postgres:
  clickhouse:
