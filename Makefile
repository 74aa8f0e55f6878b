PYTHON ?= python3
TARGET := $(or $(CARGO_TARGET_DIR),target)
VENV := .venv
PEERS := $(TARGET)/peers
OLD_CLIENT := $(TARGET)/old-client
PYTEST := $(VENV)/bin/python -m pytest

# On Linux the binary is static, so the same file serves the tests, the wheel and the image on any distribution.
# The flags go to the last crate alone, which lets `cargo test` and clippy share the builds of all the others.
ifeq ($(shell uname),Linux)
LINK_FLAGS := -C target-feature=+crt-static -C link-arg=packaging/static_name_lookup.c
WHEEL_FLAGS := --compatibility manylinux_2_17
# maturin gives a wheel the tags of one C library only.
SECOND_WHEEL_TAG := musllinux_1_1_$(shell uname -m)
endif
# These two keep the image small. Packed relocations need glibc 2.36, and merging equal functions needs Rust's own linker.
ifneq ($(shell grep -s DT_RELR /usr/include/elf.h),)
LINK_FLAGS += -C link-arg=-Wl,-z,pack-relative-relocs
endif
ifeq ($(shell uname -sm),Linux x86_64)
LINK_FLAGS += -C link-arg=-Wl,--icf=all
endif

.PHONY: build demo test dev-test release-check release-test fidelity verdicts bench bench-check soak fuzz peers
.PHONY: lint release-lint image image-root wheel

build:
	cargo rustc --release --locked --package beamng-mock --bin beamng-mock -- $(LINK_FLAGS)

demo: build $(VENV)/examples.stamp
	$(TARGET)/release/beamng-mock serve --port 0 -- $(VENV)/bin/python examples/drive.py

test: build $(VENV)/tests.stamp
	cargo test --release --locked --quiet
	$(PYTEST) -n 4 --dist worksteal --whole-api

dev-test: $(VENV)/tests.stamp
	cargo build --locked --package beamng-mock --bin beamng-mock
	TESTED_BUILD=debug $(PYTEST) $(TESTS)

# The last line is there since only an unoptimised build checks how the options are declared.
release-check:
	.ci/release-packages
	$(MAKE) release-lint release-test bench-check
	$(MAKE) dev-test TESTS="tests/interfaces/test_command_line.py tests/captures/test_replay.py"

release-test: wheel $(VENV)/tests/release.stamp
	$(PYTEST) -n 3 --dist loadgroup tests/release $(ONLY:%=-k %)

wheel: build $(VENV)/packaging.stamp
	rm -rf $(TARGET)/wheels
	$(VENV)/bin/maturin build --release --out $(TARGET)/wheels $(WHEEL_FLAGS) -- $(LINK_FLAGS)
ifdef SECOND_WHEEL_TAG
	$(VENV)/bin/wheel tags --remove --platform-tag +$(SECOND_WHEEL_TAG) $(TARGET)/wheels/*.whl
endif

image: image-root
	docker build --quiet --target prebuilt --file docker/Dockerfile --tag beamng-mock:latest $(TARGET)/image

# The image's whole file system.
image-root: build
	@test "$$(uname)" = Linux || { echo "This needs Linux. Use: docker build -f docker/Dockerfile -t beamng-mock ."; exit 2; }
	install -d -m 1777 $(TARGET)/image/tmp
	install -m 755 $(TARGET)/release/beamng-mock $(TARGET)/image/
	install -m 644 LICENSE-APACHE LICENSE-MIT NOTICE $(TARGET)/image/

fidelity: build $(VENV)/tests.stamp
	PYTHONPATH=tests $(VENV)/bin/python tests/fidelity/traces.py "$(TRACES)" $(TARGET)/fidelity.png

verdicts: build $(OLD_CLIENT)/installed
	$(if $(ROADS),,$(error Name the folder that holds roads.jsonl: make verdicts ROADS=DIR))
	PYTHONPATH=tests:$(OLD_CLIENT) $(VENV)/bin/python tests/fidelity/verdicts.py "$(ROADS)"

# The old client borrows its dependencies from the newest one, so installing it takes a second.
$(OLD_CLIENT)/installed: tests/fidelity/requirements.txt $(VENV)/tests.stamp
	rm -rf $(OLD_CLIENT)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --target $(OLD_CLIENT) --requirement $<
	touch $@

bench: peers $(VENV)/tests.stamp
	PYTHONPATH=tests $(PEERS)/bin/python tests/bench/peers.py --write
	PYTHONPATH=tests $(VENV)/bin/python tests/bench/big_replay.py

bench-check: peers $(VENV)/tests.stamp
	PYTHONPATH=tests $(PEERS)/bin/python tests/bench/peers.py --quick
	$(MAKE) soak QUICK=1

soak: build $(VENV)/tests.stamp
	PYTHONPATH=tests $(VENV)/bin/python tests/bench/soak.py $(QUICK:%=--quick)
	PYTHONPATH=tests $(VENV)/bin/python tests/bench/growth.py $(QUICK:%=--quick)

fuzz:
	crates/hardening/fuzz $(ONLY)

peers: build $(PEERS)/installed
	cargo build --release --locked --example responder

# Apart from the tests' packages, whose versions they would move.
$(PEERS)/installed: tests/bench/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# Under --release, clippy shares the macros and the C libraries with `make build`.
lint: $(VENV)/.ci.stamp
	cargo fmt --check
	cargo clippy --release --locked --all-targets --quiet -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# With Ray and Testcontainers installed, mypy also checks the examples' calls into them.
release-lint: $(VENV)/.ci.stamp $(VENV)/tests/release.stamp
	$(VENV)/bin/mypy
	cargo clippy --release --locked --package hardening --all-features --quiet -- -D warnings
	.ci/release-lint $(TARGET)

$(VENV)/%.stamp: %/requirements.txt examples/requirements.txt
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	mkdir -p $(@D) && touch $@
