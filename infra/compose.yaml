# One machine, with TLS in front. docs/deploying.md has the steps.
name: fakesift

x-s3: &s3
  AWS_ACCESS_KEY_ID: fakesift
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Set it in infra/.env}

services:
  fakesift:
    image: fakesift
    build: {context: .., dockerfile: infra/Containerfile}
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 2gb
    environment:
      <<: *s3
      AWS_ENDPOINT_URL: http://s3:8333
      FAKESIFT_MEDIA_URL: s3://media/fakesift
      FAKESIFT_DATABASE_URL: postgresql://fakesift@postgres/fakesift
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in infra/.env}
    volumes: [home:/data]
    networks: [inside, outside]  # The latter is for webhooks.
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fakesift
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in infra/.env}
    volumes: [database:/var/lib/postgresql/data]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fakesift]
      interval: 5s
      start_period: 60s

  s3:
    image: docker.io/chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for a key, so the others stay on the container's loopback.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *s3
    volumes: [media:/data]
    networks: [inside]
    healthcheck:  # Which also makes the bucket
      test:
        - CMD-SHELL
        - >-
          wget -qO /dev/null http://127.0.0.1:8333/healthz &&
          (wget -qO /dev/null http://127.0.0.1:8888/buckets/media/ ||
          wget -qO /dev/null --post-data= http://127.0.0.1:8888/buckets/media/)
      interval: 5s
      start_period: 60s

  proxy:
    image: docker.io/library/caddy:2.11
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:-localhost}
      CERTIFICATE: ${CERTIFICATE:-internal}
    ports:
      - ${LISTEN:-127.0.0.1}:443:443
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks: [inside, outside]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus
    secrets: [metrics_key]
    networks: [inside, outside]

secrets:
  metrics_key: {environment: METRICS_KEY}

networks:
  inside: {internal: true}
  outside:

volumes:
  home:
  database:
  media:
  certificates:
  metrics:
