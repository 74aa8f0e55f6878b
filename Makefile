PYTHON ?= python3
TARGET := $(or $(CARGO_TARGET_DIR),target)
VENV := .venv
PEERS := $(TARGET)/peers

.PHONY: build demo test test-more fidelity bench bench-check soak fuzz peers lint lint-more image wheel dist-test

build:
	cargo build --release --locked

demo: build $(VENV)/examples.stamp
	$(TARGET)/release/beamng-mock serve --port 0 -- $(VENV)/bin/python examples/drive.py

test: build $(VENV)/tests.stamp
	cargo test --release --locked --quiet
	$(VENV)/bin/python -m pytest -n 3 --whole-api

test-more: build $(VENV)/tests/more.stamp
	$(VENV)/bin/python -m pytest -n 3 --dist loadgroup tests/more

dist-test: wheel $(VENV)/tests.stamp
	$(VENV)/bin/python -m pytest tests/dist $(ONLY:%=-k %)

wheel: $(VENV)/tests/dist.stamp
	rm -rf $(TARGET)/wheels
	$(VENV)/bin/maturin build --release --out $(TARGET)/wheels

fidelity: build $(VENV)/tests.stamp
	PYTHONPATH=tests $(VENV)/bin/python tests/fidelity/traces.py "$(TRACES)" $(TARGET)/fidelity.png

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
	cargo build --release --locked --bin beamng-mock --example responder

# Apart from the tests' packages, whose versions they would move.
$(PEERS)/installed: tests/bench/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

lint: $(VENV)/tests/more.stamp $(VENV)/.ci.stamp
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features --quiet -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

lint-more:
	.ci/lint-more $(TARGET)

image:
	@case "$$(uname)" in Linux) ;; *) echo "This needs Linux. Use: docker build -f docker/Dockerfile -t beamng-mock ."; exit 2;; esac
	docker/make-root $(TARGET)/image
	docker build --quiet --target prebuilt --file docker/Dockerfile --tag beamng-mock:latest $(TARGET)/image

$(VENV)/%.stamp: %/requirements.txt examples/requirements.txt
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	mkdir -p $(@D) && touch $@
