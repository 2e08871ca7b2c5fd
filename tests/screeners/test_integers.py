"""Products and attention in 16-bit integers, against float64 and plain transformers."""

import sys
from functools import cache
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

import tiny
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local import integers, mixed
from fairscreen.screeners.local.screener import Screener

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not torch.cpu._is_avx2_supported(), reason="needs Linux and AVX2"
)


@pytest.fixture(autouse=True, scope="module", params=["AVX2", "AVX512"])
def instructions(request):
    if request.param == "AVX512" and not torch.cpu._is_vnni_supported():
        pytest.skip("needs AVX-512 with VNNI")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRSCREEN_DEVICE", "cpu")
        patch.setattr(mixed, "HAS_BFLOAT16", False)
        patch.setattr(mixed, "HAS_AMX", False)
        patch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: request.param)
        patch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
        patch.setattr(integers, "compiled", cache(integers.compiled.__wrapped__))
        yield


def error(found, exact):
    return float((found - exact).norm() / exact.norm())


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 11), st.integers(1, 2100), st.integers(8, 150), st.integers(-20, 20))
def test_any_shape_and_size_is_within_a_thousandth(rows, width, columns, exponent):
    torch.manual_seed(0)
    x, weight = torch.randn(rows, width) * 10.0**exponent, torch.randn(columns, width).bfloat16()
    assert error(integers.product(x, weight), x.double() @ weight.double().T) < 1e-3


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 11), st.integers(1, 2100), st.integers(1, 300), st.integers(0, 3))
def test_a_gradient_s_transposed_weights_give_what_their_copy_does(rows, width, columns, spare):
    torch.manual_seed(0)
    x, weight = torch.randn(rows, width), torch.randn(width, columns + spare).bfloat16()[:, spare:].T
    assert integers.product(x, weight).equal(integers.product(x, weight.contiguous()))


@pytest.mark.parametrize("filled", [1, 2, 8, 9, 1024, 2048])
def test_parallel_rows_do_not_overflow(filled):
    x = torch.zeros(2, 2048)
    x[0, :filled], x[1, :filled] = 1, -1
    assert error(integers.product(x, x.bfloat16()), x @ x.T) < 1e-3


def test_an_outlier_leaves_the_rest_of_its_row_as_exact_as_bfloat16_would():
    torch.manual_seed(0)
    x, weight = torch.randn(8, 2048), torch.randn(64, 2048).bfloat16()
    x[:, 5], weight[:, 5] = 100, 0
    exact = x.double() @ weight.double().T
    assert error(integers.product(x, weight), exact) < error(x.bfloat16().double() @ weight.double().T, exact)


def test_a_row_depends_on_neither_its_neighbours_nor_the_threads(monkeypatch):
    torch.manual_seed(0)
    x, weight = torch.randn(9, 1100), torch.randn(200, 1100).bfloat16()
    x[1], x[2, 7], x[3, 1099] = 0, torch.nan, torch.inf
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    together = integers.product(x, weight)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    assert all(together[row].equal(integers.product(x[row], weight)) for row in (0, 4, 8))
    assert not together[1].any() and not together[2:4].isfinite().any()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 63), st.integers(1, 1100) | st.sampled_from([512, 513]), st.integers(8, 150))
def test_a_few_rows_of_any_shape_are_as_exact_as_float32(rows, width, columns):
    torch.manual_seed(0)
    x, weight = torch.randn(1, rows, width), torch.randn(width, columns).bfloat16().T
    exact = x.double() @ weight.double().T
    assert error(mixed.product(x, weight.contiguous()), exact) < 1e-6
    assert error(integers.thin_product(x, weight), exact) < 1e-6
    assert error(mixed.product(x, weight), exact) < 1e-3  # a gradient is rounded, as for many rows


def test_one_of_a_few_rows_depends_on_no_other():
    torch.manual_seed(0)
    x, weight = torch.randn(5, 523), torch.randn(200, 523).bfloat16()
    x[1, 0], weight[1, 0] = torch.nan, torch.nan
    together = mixed.product(x, weight)
    assert all(together[row, 2:].equal(mixed.product(x[row], weight[2:])) for row in (0, 3, 4))
    assert together.isnan().equal((torch.arange(5) == 1)[:, None] | (torch.arange(200) == 1))


@pytest.mark.parametrize("rows", [3, 37])
def test_the_gradient(rows):
    torch.manual_seed(0)
    layer = mixed.Linear(48, 48, bias=False, dtype=torch.bfloat16).requires_grad_(False)
    x, slope = torch.randn(2, rows, 48, requires_grad=True), torch.randn(2, rows, 48)
    with torch.enable_grad():
        layer(x).backward(slope)
    assert 1e-6 < error(x.grad, slope.double() @ layer.weight.double()) < 1e-3


def exact_attention(query, keys, values, scale):
    keys, values = (x.double().repeat_interleave(len(query) // len(x), 0) for x in (keys, values))
    queries, tokens = query.shape[1], keys.shape[1]
    ahead = torch.arange(tokens) > torch.arange(tokens - queries, tokens)[:, None]
    scores = (query.double() @ keys.mT * scale).masked_fill(ahead, -torch.inf)
    return (scores.softmax(-1) @ values).transpose(0, 1)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(1, 210) | st.sampled_from([192, 193]),
    st.integers(0, 400) | st.sampled_from([191, 192]),
    st.integers(1, 3),
    st.integers(8, 192) | st.just(192),
)
def test_attention_of_any_shape_is_within_a_thousandth(queries, past, share, width):
    torch.manual_seed(0)
    query, (keys, values) = torch.randn(2 * share, queries, width), torch.randn(2, 2, past + queries, width)
    inputs = query, keys, values, 2 * width**-0.5
    assert error(integers.attention(*inputs), exact_attention(*inputs)) < 1e-3


@pytest.mark.parametrize("shift", [-300, 300])
def test_attention_takes_scores_whose_exponential_is_beyond_float32(shift):
    torch.manual_seed(0)
    query, keys, values = torch.randn(3, 1, 400, 16)
    query[..., 0], keys[..., 0] = 300**0.5, shift / 300**0.5
    assert error(integers.attention(query, keys, values, 1), exact_attention(query, keys, values, 1)) < 1e-2


def test_a_first_token_that_takes_nearly_all_the_attention_leaves_the_rest_exact():
    torch.manual_seed(0)
    query, keys, values = torch.randn(3, 1, 300, 16) / 4
    query[..., 0], keys[:, 0, 0], values[:, 0] = 2, 6, 0
    assert error(integers.attention(query, keys, values, 1), exact_attention(query, keys, values, 1)) < 1e-3


def test_attention_depends_on_neither_the_other_queries_nor_the_threads(monkeypatch):
    torch.manual_seed(0)
    query, keys, values = torch.randn(3, 1, 400, 16)
    query[0, 7, 3] = torch.nan
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    together = integers.attention(query, keys, values, 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    assert together[-45:].equal(integers.attention(query[:, -45:], keys, values, 1))
    assert together.isnan().all(-1).flatten().tolist() == [row == 7 for row in range(400)]


@pytest.mark.parametrize("architecture", ["smollm3", "qwen2", "gemma3-multimodal"])
def test_a_model_gives_what_float32_gives(tiny_model, architecture, monkeypatch):
    monkeypatch.setattr(integers, "_MIDDLE", 20)
    folder, edit = tiny_model(architecture)[0], tiny.random_edit()
    plain = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16, use_kernels=False)
    exact = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, use_kernels=False)
    exact.load_state_dict(plain.state_dict())
    screener, opening = Screener(find_checkpoint(str(folder)), "bfloat16"), list(range(10, 110))
    prompts = [opening + list(range(first, first + 70)) for first in (20, 30)]
    with mock.patch.object(integers, "attention", wraps=integers.attention) as attention:
        ((indices, found),) = screener.engine.logits(prompts, edit)
    assert screener.arithmetic == "int16 products"
    assert attention.called or architecture == "gemma3-multimodal"  # whose window leaves it in float32
    for index, logits in zip(indices, found, strict=True):
        assert (logits - tiny.plain_logits(exact, prompts[index], edit)).abs().mean() < 2e-3


def test_a_reply_is_the_one_that_float32_writes(tiny_model):
    folder = tiny_model("smollm3")[0]
    engine, prompts = Screener(find_checkpoint(str(folder)), "bfloat16").engine, [[10, 11, 12], [20, 21]]
    exact = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, use_kernels=False)
    exact.load_state_dict({name: w.bfloat16() for name, w in exact.state_dict().items()})
    for index, reply in engine.generate(prompts, 8, set()):
        text = prompts[index] + reply
        assert reply == exact(torch.tensor([text])).logits[0, -9:-1].argmax(-1).tolist()


@pytest.mark.skipif(not mixed.HAS_BFLOAT16, reason="needs bfloat16 instructions")
def test_only_a_few_rows_take_bfloat16_instructions(monkeypatch):
    monkeypatch.setattr(mixed, "HAS_BFLOAT16", True)
    torch.manual_seed(0)
    x, weight = torch.randn(2, 40, 256), torch.randn(50, 256).bfloat16()
    exact = x.double() @ weight.double().T
    assert error(mixed.product(x, weight), exact) < 1e-3 < error(mixed.product(x[0], weight), exact[0]) < 1e-2


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 63), st.integers(1, 300), st.integers(1, 150))
def test_paired_rows_are_exact_once_rounded_and_depend_on_no_other(rows, fours, columns):
    if not integers.pairs(4 * fours):
        pytest.skip("needs bfloat16 instructions")
    torch.manual_seed(0)
    x, weight = torch.randn(1, rows + 1, 4 * fours), torch.randn(4 * fours, columns).bfloat16().T
    x[0, 0, 0] = torch.nan
    found, exact = integers.paired_product(x, weight)[0], x[0].bfloat16().double() @ weight.double().T
    assert found[0].isnan().all() and (found[1:] - exact[1:]).abs().max() < 1e-4
    assert found[-1].equal(integers.paired_product(x[0, -1], weight))


@pytest.mark.parametrize("compiler", ["false", "no-such-compiler"])
def test_without_a_compiler_the_products_are_float32(compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(integers, "compiled", integers.compiled.__wrapped__)
    x, weight = torch.randn(3, 40), torch.randn(5, 40).bfloat16()
    assert mixed.arithmetic() == "float32 products"
    assert error(mixed.product(x, weight), x.double() @ weight.double().T) < 1e-6
