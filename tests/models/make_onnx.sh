#!/bin/sh
# Makes the ONNX test model, and fetches the libraries that run it. Needs micromamba.
#
#   tests/models/make_onnx.sh DIR
#   PRISM_MODELS=DIR PRISM_ONNX_LIBRARY=DIR/ort cargo test -p prism-engine -- --ignored onnx
set -eu

out=${1:?usage: make_onnx.sh DIR}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 TQDM_DISABLE=1

# PyPI's torch brings gigabytes of CUDA libraries with it. conda-forge has one without.
micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$work/env" \
    --override-channels --channel conda-forge python=3.12 pip 'pytorch=*=cpu_generic*'
python="$work/env/bin/python"
"$python" -m pip install --quiet --no-cache-dir onnx onnx-ir transformers
"$python" -m pip install --quiet --no-cache-dir --no-deps --upgrade --target "$out/ort" \
    onnxruntime-genai==0.18.0 onnxruntime==1.32.0

"$work/env/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$work/weights" \
    config.json generation_config.json model.safetensors tokenizer.json tokenizer_config.json
LD_LIBRARY_PATH="$work/env/lib" PYTHONPATH="$out/ort" "$python" -m onnxruntime_genai.models.builder \
    --input "$work/weights" --output "$out/smollm2-135m-onnx" --cache_dir "$work/cache" \
    --precision int4 --execution_provider cpu --extra_options hf_token=false
