# The mock as a service of GitHub Actions. Push the image of `make image` to a registry of yours first.
name: tests
on: [push]

jobs:
  test:
    runs-on: ubuntu-latest
    services:
      simulator:
        image: YOUR_REGISTRY/beamng-mock
        ports:
          - 127.0.0.1:25252-25300:25252-25300
          - 127.0.0.1:26252:26252
        # For shared memory. The steps run as uid 1001.
        options: --ipc=host --user 1001
    env:
      SIMULATOR_HOST: 127.0.0.1
    steps:
      - uses: actions/checkout@v4
      - run: pip install beamngpy==1.36
      - run: curl -fsS -T examples/ci/items.level.json "$SIMULATOR_HOST:26252/files/levels/smallgrid/main/items.level.json"
      - run: python examples/ci/smoke.py
      - name: Fail if the mock has made anything up
        run: curl -fsS "$SIMULATOR_HOST:26252/notices?since_start=true" | tee /dev/stderr | grep -qF '"failures":[]'
