# Every target installs what it needs: build tools in .tools, Python packages in .venv and .venv-bench.

WITH_TOOLS := .ci/with-build-tools
CARGO := $(WITH_TOOLS) cargo
BINARIES := $(abspath $(or $(CARGO_TARGET_DIR),target))/release
# With the helper selected, evcxr would turn on more features of shared crates, and all above them would be built again.
ALL_BUT_HELPER := --workspace --exclude anvl-rust
# The binary makes this variable for itself before it has threads, which a test cannot.
AS_IN_BINARY := XLA_FLAGS=
RUST_TESTS := $(AS_IN_BINARY) $(CARGO) test --release --locked $(ALL_BUT_HELPER)
# The others are of the CPU's own lowering, or hold XLA's special functions to the accuracy of ours.
ON_GPU_LOWERING := ANVL_LOWERING=gpu $(RUST_TESTS) --test language -- transcripts primitives direct equivalence \
	--skip elementwise_primitives_agree
SLOWEST_ON_GPU_LOWERING := --skip every_primitive_keeps --skip transcripts::direct --skip each_built_in
PYTEST := .venv/bin/python -m pytest tests
SCRIPTS = lang/native/fit.py tests/gpu.py $(shell find $(wildcard tests/bench notebooks) /dev/null -name '*.py' -not -path '*/.*')

export ANVL_REPL := $(BINARIES)/anvl-repl

.PHONY: run build rust-helper test test-cuda test-lab test-model test-install lint lint-python lint-features docs bench dist

run: build
	@"$(ANVL_REPL)" $(ARGS)

build:
	$(CARGO) build --release --locked -p anvl-repl

rust-helper:
	cargo build --release --locked -p anvl-rust

# cargo builds anvl-repl for its own tests, and the Python tests then run the same one.
test: rust-helper .venv/installed
	$(RUST_TESTS)
	$(ON_GPU_LOWERING) $(SLOWEST_ON_GPU_LOWERING)
	cargo test --release --locked -p anvl-rust
	$(PYTEST) -m "not lab and not model and not install" --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

MODULES := $(BINARIES)/gpu-modules
test-cuda: rust-helper
	rm -rf "$(MODULES)"
	ANVL_MODULE_DIR="$(MODULES)" $(ON_GPU_LOWERING)
	ANVL_MODULE_DIR="$(MODULES)" $(RUST_TESTS) --test cuda -- --nocapture

test-lab: build .venv/installed
	@command -v chromium >/dev/null || .ci/install-system-package Chromium chromium chromium
	$(PYTEST) -m lab $(ARGS)

test-model: build .venv/installed
	$(PYTEST) -m model $(ARGS)

test-install: .venv/installed
	$(WITH_TOOLS) $(PYTEST) -m install $(ARGS)

lint: lint-python lint-features
	cargo fmt --check --all
	$(CARGO) clippy --release --workspace --locked --all-targets -- -D warnings

lint-python: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	$(if $(SCRIPTS),.venv/bin/mypy --strict $(SCRIPTS))

lint-features:
	.ci/check-same-features $(ALL_BUT_HELPER)

docs: rust-helper
	ANVL_REWRITE=1 $(RUST_TESTS) --test language transcripts

# The comparison is with the newest releases, so these are upgraded on every run.
bench: build
	.ci/make-venv .venv-bench --upgrade -r .ci/bench-requirements.txt
	.venv-bench/bin/python tests/bench/main.py $(ARGS)

DIST := dist
dist: .venv/installed
	$(WITH_TOOLS) .venv/bin/maturin build --release --out "$(DIST)"

.venv/installed: tests/requirements.txt
	.ci/make-venv .venv -r tests/requirements.txt
	@touch $@
