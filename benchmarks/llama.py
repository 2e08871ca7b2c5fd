"""llama.cpp, compiled for this processor, with unquantised weights and its prompt cache."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from baselines import Scorer, margin
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.prefixes import Tokens


def _convert(chat: Chat, dtype: str, path: Path) -> None:
    """Write a SmolLM2 or SmolLM3 checkpoint as GGUF."""
    import gguf

    config, folder = chat.text_config, chat.checkpoint.folder(weights=True)
    writer = gguf.GGUFWriter(path, config.model_type, use_temp_file=True)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(chat.tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    merges = json.loads(chat.tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(chat.tokenizer.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    half = config.hidden_size // config.num_attention_heads // 2
    for name, weight in (each for file in folder.glob("*.safetensors") for each in load_file(file).items()):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, and transformers halves
            weight = weight.view(-1, 2, half, config.hidden_size).transpose(1, 2).flatten(0, 2)
        name = names.get_name(name, try_suffixes=(".weight",))
        if dtype == "bfloat16" and weight.ndim > 1:
            raw = weight.bfloat16().view(torch.uint8).numpy()
            writer.add_tensor(name, raw, raw_dtype=gguf.GGMLQuantizationType.BF16)
        else:
            writer.add_tensor(name, weight.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def scorer(chat: Chat, dtype: str) -> Iterator[Scorer]:
    """A prompt is read from where it parts from the one before, so sorted prompts share the most."""
    from llama_cpp import Llama, llama_get_logits_ith

    def score(prompts: list[Tokens]) -> list[float]:
        margins = {}
        model.reset()
        for index, prompt in sorted(enumerate(prompts), key=lambda each: each[1]):
            next(model.generate(prompt, temp=0))
            logits = np.ctypeslib.as_array(llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))
            margins[index] = margin(chat, torch.tensor(logits))
        return [margins[index] for index in range(len(prompts))]

    with tempfile.TemporaryDirectory() as scratch:
        path, threads = Path(scratch) / "model.gguf", torch.get_num_threads()
        _convert(chat, dtype, path)
        Path("/proc/self/clear_refs").write_text("5")  # the conversion is left out of the peak memory
        options = {"n_threads": threads, "n_threads_batch": threads, "flash_attn": True, "verbose": False}
        model = Llama(str(path), n_ctx=8192, **options)
        yield score
