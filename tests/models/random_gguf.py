"""Write a model of seeded random weights, to try an architecture or time a size with no download.

    python tests/models/random_gguf.py llama big.gguf --width 4096 --layers 32
    python tests/models/random_gguf.py gemma3 FOLDER/sliding.gguf
    python tests/models/random_gguf.py mamba FOLDER/recurrent.gguf

Its tokens are bytes and made-up words, and it has no end token that it would choose.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

HEAD = 128
WINDOW_TOKENS = 16
STATE = 16

Shapes = Iterator[tuple[str, tuple[int, ...]]]


def transformer(writer: gguf.GGUFWriter, width: int, layers: int) -> Shapes:
    heads, inner = width // HEAD, width * 7 // 2
    heads_kv = max(heads // 4, 1)
    writer.add_feed_forward_length(inner)
    writer.add_head_count(heads)
    writer.add_head_count_kv(heads_kv)
    shapes: dict[str, tuple[int, ...]] = {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (heads_kv * HEAD, width),
        "attn_v": (heads_kv * HEAD, width),
        "attn_output": (width, width),
        "ffn_norm": (width,),
        "ffn_gate": (inner, width),
        "ffn_up": (inner, width),
        "ffn_down": (width, inner),
    }
    if writer.arch == "gemma3":
        writer.add_sliding_window(WINDOW_TOKENS)
        shapes |= {"attn_q_norm": (HEAD,), "attn_k_norm": (HEAD,)}
        shapes |= {"post_attention_norm": (width,), "post_ffw_norm": (width,)}
    for layer in range(layers):
        yield from ((f"blk.{layer}.{name}.weight", shape) for name, shape in shapes.items())


def mamba(writer: gguf.GGUFWriter, width: int, layers: int) -> Shapes:
    inner, rank, kernel = 2 * width, 32, 4
    writer.add_ssm_conv_kernel(kernel)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(STATE)
    writer.add_ssm_time_step_rank(rank)
    shapes = {
        "attn_norm.weight": (width,),
        "ssm_in.weight": (2 * inner, width),
        "ssm_conv1d.weight": (inner, kernel),
        "ssm_conv1d.bias": (inner,),
        "ssm_x.weight": (rank + 2 * STATE, inner),
        "ssm_dt.weight": (inner, rank),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, STATE),
        "ssm_d": (inner,),
        "ssm_out.weight": (width, inner),
    }
    for layer in range(layers):
        yield from ((f"blk.{layer}.{name}", shape) for name, shape in shapes.items())


def add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    kind = gguf.TokenType
    tokens = [("<unk>", kind.UNKNOWN), ("<s>", kind.CONTROL), ("</s>", kind.CONTROL)]
    tokens += [(f"<0x{byte:02X}>", kind.BYTE) for byte in range(256)]
    tokens += [("▁", kind.NORMAL)]
    tokens += [(f"▁w{number}", kind.NORMAL) for number in range(size - len(tokens))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list([token for token, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a GGUF model of random weights.")
    parser.add_argument("architecture", choices=["llama", "gemma3", "mamba"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--width", type=int, default=256, help=f"a multiple of {HEAD}")
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--vocabulary", type=int, default=2048)
    options = parser.parse_args()
    width, random = options.width, np.random.default_rng(0)
    writer = gguf.GGUFWriter(options.out, options.architecture)
    writer.add_block_count(options.layers)
    writer.add_context_length(32768)
    writer.add_embedding_length(width)
    writer.add_layer_norm_rms_eps(1e-5)
    add_vocabulary(writer, options.vocabulary)
    body = mamba if options.architecture == "mamba" else transformer
    ends = [(f"{name}.weight", (options.vocabulary, width)) for name in ("token_embd", "output")]
    for name, shape in [
        *ends,
        ("output_norm.weight", (width,)),
        *body(writer, width, options.layers),
    ]:
        if len(shape) == 1 or shape[1] % 32:
            # A state must decay, so its exponents are negative.
            values = random.uniform(0.5, 1, shape) * (-0.01 if name.endswith("ssm_a") else 1)
            writer.add_tensor(name, values.astype(np.float32))
            continue
        # A Q8_0 block is a half-precision scale and 32 signed bytes.
        blocks = random.integers(-127, 128, (shape[0], shape[1] // 32, 34), np.int8).view(np.uint8)
        blocks[..., :2] = np.array([1 / 74 / shape[1] ** 0.5], np.float16).view(np.uint8)
        if name == "output.weight":
            # The control tokens and the bytes never win, so each token is said as one word.
            blocks[:259] = 0
        writer.add_tensor(
            name, blocks.reshape(shape[0], -1), raw_dtype=gguf.GGMLQuantizationType.Q8_0
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
