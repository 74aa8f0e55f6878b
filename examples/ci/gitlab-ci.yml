# The mock as a service of GitLab CI. Push the image of `make image` to a registry of yours first.
# For shared memory the runner's config.toml needs: volumes = ["/dev/shm:/dev/shm"]
test:
  image:
    name: python:3.12
    docker:
      user: "1001"
  services:
    - name: YOUR_REGISTRY/beamng-mock
      alias: simulator
      docker:
        user: "1001"
      variables:
        HEALTHCHECK_TCP_PORT: "25252"
  variables:
    SIMULATOR_HOST: simulator
    HOME: /tmp
  script:
    - pip install beamngpy==1.36
    - curl -fsS -T examples/ci/items.level.json "$SIMULATOR_HOST:26252/files/levels/smallgrid/main/items.level.json"
    - python examples/ci/smoke.py
    # Fails if the mock has made anything up.
    - curl -fsS "$SIMULATOR_HOST:26252/notices?since_start=true" | tee /dev/stderr | grep -qF '"failures":[]'
