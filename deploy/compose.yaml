# Copy assay.env.example to .env in this folder, fill it in, and run `docker compose up --detach`.
name: assay

x-assay: &assay
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  env_file: .env
  environment:
    ASSAY_SECRET_KEY: ${ASSAY_SECRET_KEY:?every container needs the same one}
    DATABASE_URL: postgres://assay:${POSTGRES_PASSWORD:?}@postgres/assay
    REDIS_URL: redis://redis/0
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  migrate:
    <<: *assay
    command: migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
  web:
    <<: *assay
    command: serve --host 0.0.0.0 --workers 4
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz').raise_for_status()"]
  worker:
    <<: *assay
    command: worker --queues evaluation
    deploy: { replicas: 2 }
  # Pages and mail have a worker of their own, so that they never wait for an evaluation.
  messenger:
    <<: *assay
    command: worker --queues default --concurrency 4
  beat:
    <<: *assay
    command: beat
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: assay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, assay]
      interval: 2s
      retries: 30
  # Redis holds nothing that matters: what is due is in PostgreSQL.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
  # Gets a certificate for ASSAY_BASE_URL and ends TLS.
  proxy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${ASSAY_BASE_URL:?}", --to, "web:8000"]
    ports: ["80:80", "443:443"]
    volumes: [caddy:/data]

volumes:
  postgres:
  caddy:
