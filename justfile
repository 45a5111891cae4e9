# List the recipes
default:
    @just --list

# Run the Rust tests
test:
    cargo test

# Run everything that CI runs
ci:
    .ci/run

# Measure the release build beside its targets and peers; `just bench --help` lists the options
bench *options:
    cargo build --release --locked --bins --examples
    python3 -m venv target/bench-venv
    target/bench-venv/bin/pip install -q -r tests/bench/requirements.txt
    target/bench-venv/bin/python tests/bench/run.py {{options}}
