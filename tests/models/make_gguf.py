"""Write the GGUF models that the engine's tests run, from their publishers' own weights.

`make_gguf.sh` writes all that they need.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quant
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Weights = NDArray[np.float32]


def read_json(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_bytes())


def read_weights(repository: str) -> Iterator[tuple[str, Weights]]:
    """A safetensors file is the length of its JSON index, the index, and the data."""
    file = Path(hf_hub_download(repository, "model.safetensors")).read_bytes()
    start = 8 + int.from_bytes(file[:8], "little")
    for name, entry in json.loads(file[8:start]).items():
        if entry.get("dtype") not in ("BF16", "F32"):
            continue
        first, last = entry["data_offsets"]
        data = np.frombuffer(file, np.uint8, last - first, start + first)
        yield name, gguf.quants.dequantize(data, Quant[entry["dtype"]]).reshape(entry["shape"])


def add_weights(writer: gguf.GGUFWriter, name: str, weights: Weights, quant: Quant) -> None:
    if weights.ndim == 1 or name.startswith(("position_embd", "token_types")):
        quant = Quant.F32
    writer.add_tensor(name, gguf.quants.quantize(weights, quant), raw_dtype=quant)


def add_sizes(writer: gguf.GGUFWriter, config: Any, layers: int) -> None:
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: Any, words: bool = False) -> None:
    controls = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_token_types([kinds[token in controls] for token in tokens])
    if words:
        # WordPiece marks the pieces inside a word; llama.cpp marks those that begin one.
        tokens = [t if t in controls else t[2:] if t[:2] == "##" else f"▁{t}" for t in tokens]
    writer.add_token_list(tokens)


def pair_halves(weights: Weights, heads: int) -> Weights:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)


def smollm2(out: Path, layers: int | None, quant: Quant) -> gguf.GGUFWriter:
    config, tokenizer = read_json(SMOLLM2, "config.json"), read_json(SMOLLM2, "tokenizer.json")
    layers = layers or config["num_hidden_layers"]
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name("SmolLM2 135M Instruct")
    add_sizes(writer, config, layers)
    writer.add_head_count_kv(heads["attn_k"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads["attn_q"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    add_vocabulary(writer, tokenizer)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(SMOLLM2, "tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for source, weights in read_weights(SMOLLM2):
        if name := names.get_name(source, try_suffixes=(".weight",)):
            if (part := name.split(".")[-2]) in heads:
                weights = pair_halves(weights, heads[part])
            add_weights(writer, name, weights, quant)
    return writer


def minilm(out: Path, layers: int | None, quant: Quant) -> gguf.GGUFWriter:
    config, tokenizer = read_json(MINILM, "config.json"), read_json(MINILM, "tokenizer.json")
    layers = layers or config["num_hidden_layers"]
    ids = tokenizer["model"]["vocab"]
    writer = gguf.GGUFWriter(out, "bert")
    writer.add_name("all-MiniLM-L6-v2")
    add_sizes(writer, config, layers)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_tokenizer_model("bert")
    add_vocabulary(writer, tokenizer, words=True)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    for source, weights in read_weights(MINILM):
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        if name and not source.startswith("pooler."):
            add_weights(writer, name, weights, quant)
    return writer


def main() -> None:
    models = {"smollm2": smollm2, "minilm": minilm}
    parser = argparse.ArgumentParser(description="Write a small GGUF model.")
    parser.add_argument("model", choices=models)
    parser.add_argument("out", type=Path)
    parser.add_argument("--layers", type=int, help="keep only the first few, which write nonsense")
    parser.add_argument("--quant", choices=["Q8_0", "Q4_0", "F16"], default="Q8_0")
    options = parser.parse_args()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    writer = models[options.model](options.out, options.layers, Quant[options.quant])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{options.quant}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
