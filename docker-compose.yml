name: medleaf

x-environment: &environment
  MEDLEAF_HOME: /var/lib/medleaf
  MEDLEAF_DATABASE_URL: postgresql://medleaf@postgres:5432/medleaf
  PGPASSWORD: ${POSTGRES_PASSWORD:-medleaf}
  MEDLEAF_BROKER_URL: redis://redis:6379/0
  # These are passed on if your shell or a .env file sets them.
  MEDLEAF_API_KEY:
  MEDLEAF_ALLOWED_HOSTS:
  MEDLEAF_MAX_UPLOAD_MB:
  MEDLEAF_QUEUE_SIZE:
  MEDLEAF_THREADS:
  MEDLEAF_NIGHTLY_HOUR:
  MEDLEAF_NIGHTLY_MINUTE:
  MEDLEAF_LEARN_HOUR:
  MEDLEAF_SWEEP_SECONDS:
  MEDLEAF_CHUNK_SIZE:
  MEDLEAF_PUBMED_URL:
  MEDLEAF_BASELINE_URL:
  MEDLEAF_EUTILS_URL:
  MEDLEAF_MESH_URL:
  MEDLEAF_OPENI_URL:
  MEDLEAF_NCBI_API_KEY:
  MEDLEAF_NCBI_EMAIL:

x-logging: &logging
  driver: local # rotates, unlike the default

x-medleaf: &medleaf
  build:
    context: .
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  init: true
  environment: *environment
  logging: *logging
  volumes:
    - home:/var/lib/medleaf

x-server: &server
  <<: *medleaf
  restart: unless-stopped
  stop_grace_period: 1m
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *medleaf
    command: [medleaf, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *server
    command: [medleaf, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      # Safe only because the port is published on loopback. Set MEDLEAF_API_KEY before you publish it further.
      MEDLEAF_ALLOW_KEYLESS: "true"
    ports:
      - 127.0.0.1:${MEDLEAF_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]
      interval: 15s
      timeout: 10s
      start_period: 2m

  worker:
    <<: *server
    command: [celery, --app, medleaf.worker.celery_app, worker, --loglevel, INFO, --without-gossip, --without-mingle]
    healthcheck:
      test: [CMD-SHELL, "celery --app medleaf.worker.celery_app inspect ping --timeout 10 --destination celery@$$(hostname)"]
      interval: 1m
      timeout: 40s
      start_period: 2m

  beat:
    <<: *server
    container_name: medleaf-beat # a fixed name, so that it cannot be scaled past one
    command: [celery, --app, medleaf.worker.celery_app, beat, --loglevel, INFO, --schedule, /var/lib/medleaf/beat-schedule]
    healthcheck:
      # Beat writes its schedule down after each message.
      test: [CMD-SHELL, "find /var/lib/medleaf -maxdepth 1 -name 'beat-schedule*' -mmin -10 | grep -q ."]
      interval: 1m
      start_period: 2m

  train:
    <<: *medleaf
    profiles: [train]
    command: [medleaf, train, tagger, /data/pubmed, --init, starter]
    volumes:
      - home:/var/lib/medleaf
      - ${MEDLEAF_DATA:-./data}:/data:ro

  postgres:
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: medleaf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-medleaf}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, medleaf]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    logging: *logging
    command: [redis-server, --port, "6379", --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

volumes:
  home:
  postgres:
  redis:
