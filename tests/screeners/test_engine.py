import random

import pytest
import torch
from accelerate.hooks import AlignDevicesHook, add_hook_to_module
from hypothesis import given
from hypothesis import strategies as st

import tiny
from fairscreen.errors import InputError
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local import kernels
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.loading import load_model
from fairscreen.screeners.local.prefixes import group_by_prefix

every_architecture = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)


def branching_prompts():
    """Nested prefixes longer than the sliding window, a loner, a repeat and a prompt inside another."""
    draw = random.Random(0)

    def text(n):
        return [draw.randrange(4, 1000) for _ in range(n)]

    root, left, right = text(50), text(70), text(40)
    prompts = [root + left + text(n) for n in (1, 9, 28, 230)] + [root + right + text(n) for n in (5, 17, 33)]
    prompts += [text(30), text(1), prompts[1], root + left]
    draw.shuffle(prompts)
    return prompts


PROMPTS = branching_prompts()


def engine_for(folder, batch_tokens=None, dtype="float32"):
    return Engine(load_model(Chat(find_checkpoint(str(folder))), dtype), batch_tokens)


def in_order(batches):
    rows = [pair for indices, values in batches for pair in zip(indices, values, strict=True)]
    assert sorted(index for index, _ in rows) == list(range(len(rows)))
    return torch.stack([value for _, value in sorted(rows, key=lambda pair: pair[0])])


def assert_plain(engine, plain, edit=None, atol=2e-4):
    expected = torch.stack([tiny.plain_logits(plain, prompt, edit) for prompt in PROMPTS])
    torch.testing.assert_close(in_order(engine.logits(PROMPTS, edit)), expected, atol=atol, rtol=0)
    return expected


@every_architecture
def test_logits_equal_plain_transformers_with_and_without_an_edit(tiny_model, architecture):
    folder, plain = tiny_model(architecture)
    engine = engine_for(folder)
    edited = assert_plain(engine, plain, tiny.random_edit())
    unedited = assert_plain(engine, plain)  # second, to show that an edit does not linger
    assert (edited - unedited).abs().max() > 0.1


@pytest.mark.parametrize("batch_tokens", [1, 40, 10_000])
@pytest.mark.parametrize("positions", ["all", "after_first", "last"])
def test_batch_size_positions_and_layers(tiny_model, batch_tokens, positions):
    folder, plain = tiny_model()
    assert_plain(
        engine_for(folder, batch_tokens), plain, tiny.random_edit(layers=(0, 2), positions=positions)
    )


@pytest.mark.parametrize(("has", "prefers"), [(False, False), (True, False), (True, True)])
def test_the_paths_for_other_processors_give_the_same_logits(tiny_model, monkeypatch, has, prefers):
    monkeypatch.setattr(kernels, "PREFERS_ONEDNN", prefers and kernels.HAS_ONEDNN)
    monkeypatch.setattr(kernels, "HAS_ONEDNN", has and kernels.HAS_ONEDNN)
    folder, plain = tiny_model()
    assert_plain(engine_for(folder), plain, tiny.random_edit())


@every_architecture
def test_the_pass_for_fitting_gives_the_same_logits(tiny_model, architecture):
    folder, plain = tiny_model(architecture)
    engine, prompt = engine_for(folder), PROMPTS[0][:60]
    if architecture == "gpt2":
        with pytest.raises(InputError, match="cannot run on"):
            engine.through([prompt], lambda _, hidden: hidden)
        return
    states, expected = (
        engine.through([prompt], lambda _, hidden: hidden)[-1],
        tiny.plain_logits(plain, prompt),
    )
    torch.testing.assert_close(engine.head(states).cpu(), expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(engine.head(states, [5, 9]).cpu(), expected[[5, 9]], atol=2e-4, rtol=0)


def test_attention_scores_beyond_float32s_exponent_are_still_exact(tmp_path):
    plain = tiny.save(tmp_path)
    plain.model.layers[0].self_attn.q_proj.weight *= 100
    plain.save_pretrained(tmp_path)
    assert_plain(engine_for(tmp_path), plain, atol=2e-3)


@every_architecture
def test_mean_activations_equal_plain_transformers(tiny_model, architecture):
    folder, plain = tiny_model(architecture)
    expected = torch.stack([tiny.plain_means(plain, prompt) for prompt in PROMPTS])
    engine = engine_for(folder)
    for layers in ([0, 1, 2], [1]):
        torch.testing.assert_close(
            in_order(engine.means(PROMPTS, layers)), expected[:, layers], atol=2e-4, rtol=0
        )


def test_a_pass_stops_at_the_deepest_layer_needed(tiny_model):
    engine, calls = engine_for(tiny_model()[0]), []
    tiny.blocks(engine.module)[2].register_forward_pre_hook(lambda *_: calls.append(1))
    list(engine.means(PROMPTS, [0, 1]))
    assert not calls
    list(engine.means(PROMPTS, [2]))
    assert calls


def test_a_shared_prefix_is_read_once_and_nothing_is_padded(tiny_model):
    engine, read = engine_for(tiny_model()[0]), []
    engine.module.get_input_embeddings().register_forward_pre_hook(lambda _, ids: read.append(ids[0].numel()))
    root, left, right = [5] * 100, [6] * 80, [7] * 90
    list(engine.logits([root + middle + [n] * n for middle in (left, right) for n in (10, 20, 30)]))
    assert sum(read) == 100 + 80 + 90 + 2 * (10 + 20 + 30)


def plain_replies(plain, prompts, edit):
    """Five greedy tokens at most, and a stop token that ends the first reply early."""
    expected = []
    for prompt in prompts:
        text = list(prompt)
        for _ in range(5):
            text.append(int(tiny.plain_logits(plain, text, edit, len(prompt) - 1).argmax()))
        expected.append(text[len(prompt) :])
    stop = expected[0][2]
    expected = [tokens[: tokens.index(stop)] if stop in tokens else tokens for tokens in expected]
    return dict(enumerate(expected)), {stop}


@every_architecture
@pytest.mark.parametrize("positions", [None, "all", "last"])
def test_generation_equals_plain_greedy_decoding(tiny_model, architecture, positions):
    folder, plain = tiny_model(architecture)
    edit = positions and tiny.random_edit(positions=positions)
    expected, stop = plain_replies(plain, PROMPTS, edit)
    assert dict(engine_for(folder).generate(PROMPTS, 5, stop, edit)) == expected


@pytest.mark.parametrize("most_tokens", [10_000, 25])
def test_replies_stay_the_same_as_prompts_take_over_and_passes_fail_halfway(tiny_model, most_tokens):
    folder, plain = tiny_model()
    engine, edit, passes = engine_for(folder), tiny.random_edit(positions="last"), []
    prompts = [[7] * 20 + [10 + n, 60 - n][: 1 + n % 2] for n in range(45)]  # more than are written together
    expected, stop = plain_replies(plain, prompts, edit)

    def starve(_module, inputs):
        passes.append(inputs[0].shape[1])
        if passes[-1] > most_tokens:
            raise torch.OutOfMemoryError

    tiny.blocks(engine.module)[1].register_forward_pre_hook(starve)
    assert dict(engine.generate(prompts, 5, stop, edit)) == expected
    assert len(set(map(len, expected.values()))) > 1 and max(passes) > 25


def test_the_batch_halves_when_memory_runs_out(tiny_model):
    folder, plain = tiny_model()
    engine, room = engine_for(folder), [240]

    def starve(_module, inputs):
        if inputs[0].shape[1] > room[0]:
            raise torch.OutOfMemoryError

    tiny.blocks(engine.module)[1].register_forward_pre_hook(starve)
    assert_plain(engine, plain, tiny.random_edit())
    assert engine.batch_tokens <= 240
    for room[0] in (200, 10):  # too little for one suffix, and then for a prefix
        with pytest.raises(InputError, match="does not fit in memory"):
            list(engine.logits(PROMPTS))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@every_architecture
def test_cuda_gives_the_processors_logits(tiny_model, architecture):
    folder, plain = tiny_model(architecture)
    engine = engine_for(folder)
    assert engine.module.device.type == "cuda"
    assert_plain(engine, plain, tiny.random_edit(), atol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_layers_on_two_devices_with_a_tied_head(tiny_model, architecture):
    """The processor stands in for a second GPU, under the hooks that `device_map` uses."""
    folder, plain = tiny_model(architecture)
    module = load_model(Chat(find_checkpoint(str(folder))), "float32")
    places = {"": 0, "model.layers.1": "cpu", "model.layers.2": "cpu", "model.norm": "cpu", "lm_head": 0}
    for path, device in places.items():
        add_hook_to_module(module.get_submodule(path), AlignDevicesHook(device, place_submodules=True))
    engine, prompt = Engine(module), PROMPTS[0][:60]
    assert_plain(engine, plain, tiny.random_edit(), atol=1e-3)
    logits = engine.head(engine.through([prompt], lambda _, hidden: hidden)[-1], [5, 9])
    torch.testing.assert_close(logits.cpu(), tiny.plain_logits(plain, prompt)[[5, 9]], atol=1e-3, rtol=0)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 2), st.sampled_from([1, 40])), min_size=1, max_size=5), max_size=12
    )
)
def test_groups_hold_every_prompt_once_under_a_true_proper_prefix(runs):
    prompts = [[token for token, times in prompt for _ in range(times)] for prompt in runs]
    groups = group_by_prefix(prompts)
    assert sorted(index for group in groups for index in group.prompts) == list(range(len(prompts)))
    for group in groups:
        prefix = [token for piece in group.pieces for token in piece]
        assert all(
            prompts[n][: len(prefix)] == prefix and len(prompts[n]) > len(prefix) for n in group.prompts
        )
