# Three nodes on one PostgreSQL. docs/cluster.md makes the .env file that goes beside this one.
name: weir

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    WEIR_DATABASE: postgres://weir:${POSTGRES_PASSWORD:?set it in .env}@postgres/weir
    WEIR_SECRETS_KEY: ${WEIR_SECRETS_KEY:?set it in .env}
    WEIR_ADMIN_TOKEN: ${WEIR_ADMIN_TOKEN:?set it in .env}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than shutdown_grace.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: weir
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=weir]
      interval: 2s
      retries: 30
    restart: unless-stopped

  node1:
    <<: *node
    hostname: node1
    ports: ['127.0.0.1:3001:3000']
  node2:
    <<: *node
    hostname: node2
    ports: ['127.0.0.1:3002:3000']
  node3:
    <<: *node
    hostname: node3
    ports: ['127.0.0.1:3003:3000']

volumes:
  database:
