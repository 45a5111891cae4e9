# List the recipes
default:
    @just --list

# Run the Rust tests
test:
    cargo test

# Run everything that CI runs
ci:
    .ci/run

# Capture the transcripts again, and build the site into target/site
site:
    site/build

# Build the site, and fail if a transcript, a link or a translation is out of date
site-check:
    site/build --check

# Build and sign a release for this machine; site/docs/releasing.md has the variables
release folder="target/dist":
    release/release.sh {{quote(folder)}}

# Measure the release build beside its targets and peers; `just bench --help` lists the options
bench *options:
    cargo build --release --locked --package prism-cli --features live
    cp target/release/prism target/release/prism-live
    cargo build --release --locked --bins --examples
    python3 -m venv target/bench-venv
    target/bench-venv/bin/pip install -q -r tests/bench/requirements.txt
    npm install --prefix target/bench-npm --ignore-scripts --no-audit --no-fund ccusage@20.0.24 @openai/codex@0.177.4
    chmod +x target/bench-npm/node_modules/@ccusage/*/bin/ccusage
    PRISM_CCUSAGE=$(echo target/bench-npm/node_modules/@ccusage/*/bin/ccusage) \
        target/bench-venv/bin/python tests/bench/run.py {{options}}

genai_prices := "0.4.2"
genai_prices_released := "2026-12-28"
litellm := "1.115.1"
litellm_released := "2026-12-25"

# Make the built-in rate card again, from the releases named above
card:
    rm -rf target/card-sources
    python3 -m pip install -q --target target/card-sources genai-prices=={{genai_prices}}
    python3 -m pip install -q --target target/card-sources --no-deps litellm=={{litellm}}
    PYTHONPATH=target/card-sources python3 rate-card/dump_genai_prices.py > target/card-sources/genai-prices.json
    cargo run -q -- card import --out rate-card/data/card.json \
        --genai-prices target/card-sources/genai-prices.json {{genai_prices}} {{genai_prices_released}} \
        --litellm target/card-sources/litellm/model_prices_and_context_window_backup.json {{litellm}} {{litellm_released}}

# Fuzz one parser, or each in turn, for so many seconds; it needs `cargo install cargo-fuzz`
fuzz target="all" seconds="600":
    tests/fuzz/run {{target}} {{seconds}}

# Measure a local model beside Ollama; it needs micromamba, and what the full build needs
bench-runtime:
    cargo build --release --locked --package prism-cli --features full
    python3 -m venv target/bench-venv
    target/bench-venv/bin/pip install -q -r tests/models/requirements.txt
    PATH=$PWD/target/bench-venv/bin:$PATH tests/models/make_gguf.sh target/models
    micromamba create -qy -p "$PWD/target/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
    PRISM_OLLAMA_BIN=target/ollama/bin/ollama PRISM_GGUF=target/models/smollm2-135m-q8_0.gguf \
        target/bench-venv/bin/python tests/bench/run.py --only runtime --live target/release/prism

# Score a verifier on the labelled artifacts in $PRISM_CORPUS/judge; options go to `prism judge`
judge-eval *options:
    cargo build --locked --features live
    python3 tests/bench/judge_eval.py {{options}}
