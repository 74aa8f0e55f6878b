# Mocks, and a client that drives a car in each. After `make image`:
#   docker compose -f docker/compose.yaml up --scale mock=3 --exit-code-from client
services:
  mock:
    image: beamng-mock:latest
    environment:
      BEAMNG_MOCK_CLOCK: stepped
    healthcheck:
      test: [CMD, /beamng-mock, health]
      interval: 1s

  client:
    image: ${CLIENT_IMAGE:-beamng-mock-client}
    build:
      context: .
      dockerfile: Dockerfile.client
    depends_on:
      mock:
        condition: service_healthy
    volumes:
      - ../examples:/examples:ro
    command: [python, /examples/every_mock.py, mock]
