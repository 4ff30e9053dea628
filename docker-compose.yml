# docs/deployment.md explains this file. It needs three secrets, in the environment or in .env.
name: rimline

x-settings: &settings
  RIMLINE_DATABASE_URL: postgresql://rimline@postgres:5432/rimline
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it, for instance to `openssl rand -hex 24`}
  RIMLINE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it to `openssl rand -hex 24`}@redis:6379/0
  RIMLINE_STORAGE: ${RIMLINE_STORAGE:-/data/images}
  # Passed on where they are set.
  RIMLINE_MODEL:
  RIMLINE_MAX_REQUEST_BYTES:
  RIMLINE_MAX_BACKLOG:
  RIMLINE_WINDOW:
  RIMLINE_RUNS_PER_MESSAGE:
  RIMLINE_LEASE:
  RIMLINE_ATTEMPTS:
  RIMLINE_TIME_LIMIT:
  RIMLINE_LOG_LEVEL:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_REGION:
  AWS_ENDPOINT:
  AWS_ENDPOINT_URL:
  AWS_ALLOW_HTTP:

x-rimline: &rimline
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *settings
  volumes: ["images:/data"]
  logging: &logging
    driver: local
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-health: &health
  interval: 30s
  timeout: 10s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300, -c, shared_buffers=512MB]
    restart: unless-stopped
    shm_size: 256mb
    logging: *logging
    environment:
      POSTGRES_USER: rimline
      POSTGRES_DB: rimline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's first, temporary server does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rimline]
      interval: 5s
      start_period: 300s

  # Messages are only hints, so Redis saves nothing and has no volume.
  redis:
    image: redis:8
    command:
      [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    logging: *logging
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

  migrate:
    <<: *rimline
    command: [rimline, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *rimline
    command: [rimline, serve]
    environment:
      <<: *settings
      RIMLINE_HOST: 0.0.0.0  # Within the container. The host publishes it on loopback alone.
      RIMLINE_TOKEN: ${RIMLINE_TOKEN:?set it to `openssl rand -hex 24`}
    ports: ["127.0.0.1:${RIMLINE_PORT:-8470}:8470"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/readyz')"]

  dispatcher:
    <<: *rimline
    command: [rimline, dispatcher]
    healthcheck:
      <<: *health
      test: [CMD, rimline, dispatcher, --check]

  # docker compose up --detach --scale worker=N
  worker:
    <<: *rimline
    command: [rimline, worker]
    stop_grace_period: 2m
    environment:
      <<: *settings
      RIMLINE_PROCESSES: ${RIMLINE_PROCESSES:-2}
    healthcheck:
      <<: *health
      test: [CMD, rimline, worker, --check]

volumes:
  postgres:
  images:
