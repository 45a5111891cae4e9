#!/usr/bin/env bash
# Fills a folder with the GGUF models that the tests read from PRISM_MODELS. It needs
# `pip install -r tests/models/requirements.txt`, and downloads 360 MB once.
set -euo pipefail
folder=${1:?usage: make_gguf.sh FOLDER}
here=$(dirname "$0")

python3 "$here/make_gguf.py" smollm2 "$folder/smollm2-135m-q8_0.gguf"
python3 "$here/make_gguf.py" smollm2 "$folder/smollm2-4layers.gguf" --layers 4
python3 "$here/make_gguf.py" minilm "$folder/minilm.gguf"
python3 "$here/random_gguf.py" gemma3 "$folder/sliding.gguf"
python3 "$here/random_gguf.py" mamba "$folder/recurrent.gguf"
