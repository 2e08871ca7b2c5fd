"""The processor's own products, against float64 and plain transformers, and the choice of a device."""

import json
import shutil

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForCausalLM

import tiny
from fairscreen.errors import InputError
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local import cost, devices, integers, kernels, mixed
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.screener import Screener

# oneDNN imitates bfloat16 instructions with AVX-512. Elsewhere, PyTorch's slow product stands in for it.
IMITATES = kernels.HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512"
PROMPTS = [[*range(10, 80), *range(start, start + 30)] for start in (100, 200, 300)]


@pytest.fixture(params=[False, True, "fused"], ids=["float32 products", "bfloat16 products", "as with AMX"])
def rounds(request, monkeypatch):
    monkeypatch.setenv("FAIRSCREEN_DEVICE", "cpu")
    monkeypatch.setattr(mixed, "HAS_BFLOAT16", bool(request.param))
    monkeypatch.setattr(integers, "compiled", lambda: None)
    monkeypatch.setattr(mixed, "HAS_AMX", request.param == "fused")
    monkeypatch.setattr(kernels, "_GATED_TOKENS", 64)
    monkeypatch.setattr(mixed, "_TILE", 20)  # several tiles, and ragged ones
    if not IMITATES:
        if request.param == "fused":
            pytest.skip("oneDNN has no bfloat16 product on this processor")
        monkeypatch.setattr(kernels, "rounded_product", lambda x, w: (x.bfloat16() @ w.T).float())
        monkeypatch.setattr(mixed, "_fuse", lambda model: None)
    return request.param


def assert_product_and_gradient(multiply, weight, tolerance):
    x = torch.randn(2, 7, weight.shape[1], requires_grad=True)
    exact_x, slope = x.detach().double().requires_grad_(), torch.randn(2, 7, len(weight))
    with torch.enable_grad():
        found, exact = multiply(x), exact_x @ weight.double().T
    found.backward(slope)
    exact.backward(slope.double())
    for ours, theirs in ((found, exact), (x.grad, exact_x.grad)):
        assert ours.dtype == torch.float32 and (ours - theirs).norm() < tolerance * theirs.norm()


def test_a_mixed_product_and_its_gradient(rounds):
    torch.manual_seed(0)
    layer = mixed.Linear(48, 33, bias=False, dtype=torch.bfloat16).requires_grad_(False)
    assert_product_and_gradient(layer, layer.weight, 5e-3 if rounds else 1e-6)


@pytest.mark.parametrize("rounds", [True], indirect=True)
def test_a_product_rounded_for_training_and_its_gradient(rounds, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    torch.manual_seed(0)
    layer = kernels.Linear(48, 48, bias=False).requires_grad_(False)  # square, so a missed transpose runs
    with kernels.rounded_products(layer):
        assert layer.rounded
        assert_product_and_gradient(layer, layer.weight, 1e-2)
    assert not layer.rounded


@pytest.mark.parametrize("architecture", ["smollm3", "qwen2", "gemma3-multimodal", "mixtral", "gemma4"])
def test_bfloat16_weights_give_what_float32_gives_from_them(tiny_model, rounds, architecture):
    folder, edit = tiny_model(architecture)[0], tiny.random_edit()
    plain = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", use_kernels=False
    )
    for weight in plain.parameters():
        weight.data = weight.data.bfloat16().float()
    engine = Screener(find_checkpoint(str(folder)), "bfloat16").engine
    ((_, found),) = engine.logits(PROMPTS, edit)
    error = (found - torch.stack([tiny.plain_logits(plain, prompt, edit) for prompt in PROMPTS])).abs().mean()
    assert error < (0.08 if rounds or architecture in ("mixtral", "gemma4") else 5e-4)
    assert not found.equal(found.bfloat16().float())
    matrices = [weight for weight in tiny.blocks(engine.module).parameters() if weight.numel() > 500]
    assert {weight.dtype for weight in matrices} == {torch.bfloat16}


@pytest.mark.parametrize("rounds", ["fused"], indirect=True)
@pytest.mark.parametrize("tokens", [1, 64, 93])
def test_the_fused_feed_forward_is_the_plain_one(rounds, tokens):
    torch.manual_seed(0)
    x = torch.randn(tokens, 48)
    gate, up, down = (torch.randn(*shape).div(5).bfloat16() for shape in [(70, 48), (70, 48), (48, 70)])
    wide = x.double()
    exact = (torch.nn.functional.silu(wide @ gate.double().T) * (wide @ up.double().T)) @ down.double().T
    assert (kernels.rounded_gated(x, gate, up, down) - exact).norm() < 1e-2 * exact.norm()


@pytest.mark.parametrize("rounds", ["fused"], indirect=True)
def test_only_the_engines_passes_are_fused(tiny_model, rounds, monkeypatch):
    fused, calls = kernels.rounded_gated, []
    monkeypatch.setattr(kernels, "rounded_gated", lambda *given: calls.append(1) or fused(*given))
    engine, found = Screener(find_checkpoint(str(tiny_model("smollm3")[0])), "bfloat16").engine, []
    with torch.no_grad():  # noqa: SIM117 (nnsight needs a `with` of its own)
        with engine.model.trace(input_ids=torch.tensor(PROMPTS[:1])):
            found.append(engine.layers[0].mlp.up_proj.output)
    assert found[0].shape[1] == len(PROMPTS[0]) and not calls
    list(engine.logits(PROMPTS))
    assert calls


@pytest.mark.parametrize("rounds", [True], indirect=True)
def test_one_arithmetic_is_not_served_from_the_cache_of_another(tiny_model, trials, rounds, monkeypatch):
    def reused():
        screener = Screener(find_checkpoint(str(tiny_model()[0])), "bfloat16")
        screener.score(trials[:2])
        return screener.arithmetic, screener.reused

    assert [reused(), reused()] == [("bfloat16 products", 0), ("bfloat16 products", 2)]
    monkeypatch.setattr(mixed, "HAS_BFLOAT16", False)
    assert reused() == ("float32 products", 0)


@pytest.mark.parametrize("architecture", ["smollm3", "mixtral", "qwen3_moe", "gemma4"])
def test_the_cost_of_a_token_is_what_pytorch_counts(tiny_model, architecture):
    folder, plain = tiny_model(architecture)
    plain.set_experts_implementation("eager")
    with FlopCounterMode(display=False) as counter:
        tiny.plain_logits(plain, [5])
    counted = cost.necessary_flops(Chat(find_checkpoint(str(folder))), [[5]])
    assert counted == pytest.approx(counter.get_total_flops(), rel=0.002)


def test_apples_gpu_is_chosen_unless_another_device_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 5)
    assert (devices.device_name(), devices.memory_bytes()) == ("mps", 5)
    monkeypatch.setenv("FAIRSCREEN_DEVICE", "cpu")
    assert devices.device_name() == "cpu"
    monkeypatch.setenv("FAIRSCREEN_DEVICE", "cuda")
    with pytest.raises(InputError, match="no such device"):
        devices.device_name()


@pytest.mark.parametrize(
    "settings",
    [
        {"quant_method": "gptq", "bits": 4},
        {"quant_method": "awq", "bits": 4},
        {"quant_method": "bitsandbytes", "load_in_4bit": True},
        {"quant_method": "compressed-tensors"},
        {"quant_method": "not yet invented"},
        {"group_size": 64, "bits": 4},  # MLX
    ],
)
def test_a_quantised_checkpoint_that_cannot_load_is_refused_by_name(tiny_model, tmp_path, settings):
    config = shutil.copytree(tiny_model()[0], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": settings}))
    with pytest.raises(InputError, match=f"quantised .{settings.get('quant_method', 'by an')}.*--api-base"):
        Screener(find_checkpoint(str(config.parent)), "float32")
