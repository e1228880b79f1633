# PostgreSQL, the API and two workers. docs/operations.md says how to start it.
name: seatrial

x-seatrial: &seatrial
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database: {condition: service_healthy}
  env_file: .env
  environment:
    SEATRIAL_DATABASE_URL: postgresql://seatrial:${POSTGRES_PASSWORD:?Set it in .env}@database/seatrial
    SEATRIAL_SECRET_KEY: ${SEATRIAL_SECRET_KEY:?Set it in .env}
  configs:
    - {source: settings, target: /etc/seatrial/config.toml}
  cap_drop: [ALL]

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: seatrial
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, seatrial]
      interval: 2s
      retries: 30

  api:
    <<: *seatrial
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:8000:8000"]
    security_opt: [no-new-privileges]

  worker:
    <<: *seatrial
    command: [worker]
    deploy: {replicas: 2}
    # bubblewrap makes namespaces and mounts /proc, which a container's default profiles forbid.
    security_opt: [no-new-privileges, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

configs:
  settings: {file: ./config.toml}

volumes:
  database:
