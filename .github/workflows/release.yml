# A tag such as v0.1.0 builds and smoke-tests everything, and attaches it to a draft release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, name: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, name: linux-aarch64 }
          - { runner: macos-15, name: macos-aarch64 }
          - { runner: macos-15-intel, name: macos-x86_64 }
          - { runner: windows-2025, name: windows-x86_64 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        name: Build the static wheel, for glibc and musl alike
        run: |
          rustup default 1.95
          make wheel
          mv target/wheels dist
      - if: runner.os != 'Linux'
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          rust-toolchain: "1.95"
      - name: Drive a car with the wheel, outside the checkout
        run: |
          python -m pip install dist/*.whl beamngpy pytest
          cp examples/test_braking.py "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          python -m pytest test_braking.py
      - name: Take the binary out of it, and drive with that
        env:
          NAME: beamng-mock-${{ matrix.name }}
        run: |
          python -m zipfile -e dist/*.whl unpacked
          mkdir "$NAME"
          cp unpacked/*.data/scripts/* LICENSE-* NOTICE "$NAME"
          chmod +x "$NAME"/beamng-mock*
          "$NAME/beamng-mock" serve --port 0 -- python examples/drive.py
          tar czf "dist/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Drive a car with the source archive
        run: |
          python -m pip install dist/*.tar.gz beamngpy
          beamng-mock serve --port 0 -- python examples/drive.py
      - name: The tag must name the version
        if: github.ref_type == 'tag'
        run: test "$(beamng-mock --version)" = "beamng-mock ${GITHUB_REF_NAME#v}"
      - name: Build the image, and drive a car in it
        run: |
          docker build --file docker/Dockerfile --tag beamng-mock:latest .
          python -m pip install beamngpy testcontainers
          python examples/in_testcontainers.py
          docker save beamng-mock:latest | gzip > dist/beamng-mock-image.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: image-and-source
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
