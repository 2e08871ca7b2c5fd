"""Features in a model, against plain transformers with ordinary hooks."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch

import tiny
from fairscreen.methods import features
from fairscreen.methods.sae_sources import SaeRecipe
from fairscreen.methods.sae_training import train_sae
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.sae import Sae

_random = torch.Generator().manual_seed(0)
SAE = Sae(
    0,
    torch.randn(tiny.WIDTH, 6, generator=_random) / 6,
    torch.randn(6, generator=_random) / 6,
    torch.zeros(6),
    torch.randn(6, tiny.WIDTH, generator=_random) / 6,
    torch.randn(tiny.WIDTH, generator=_random) / 6,
    k=2,
)


@contextmanager
def changed(model, change, layer=0):
    def hook(_module, _inputs, output):
        hidden = (output[0] if isinstance(output, tuple) else output)[0]
        hidden[1:] = change(hidden[1:].clone())

    with tiny.blocks(model)[layer].register_forward_hook(hook):
        yield


@pytest.fixture
def short(trials):
    return [replace(trial, system="", user=trial.user[-260:]) for trial in trials[:2]]


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gemma3-multimodal", "gpt2"])
def test_an_effect_is_the_slope_of_turning_its_feature_down(tiny_model, short, architecture):
    folder, model = tiny_model(architecture)
    screener = Screener(find_checkpoint(str(folder)), "float32")
    (yes, no), tokens = screener.chat.answer_tokens, screener.encode(short)[0]

    def readouts(change):
        early = []
        with changed(model, change):
            logits = tiny.plain_logits(model, tokens).double()
            # A model whose last layer passes on the second's output gives what the lens reads.
            with changed(model, lambda h: early.append(h) or h, 1), changed(model, lambda _: early[0], 2):
                lens = tiny.plain_logits(model, tokens).double()
        margin = logits[yes].logsumexp(0) - logits[no].logsumexp(0)
        return np.array([margin, *(each[yes].mean() - each[no].mean() for each in (logits, lens))])

    parts = [lambda h, n=n: SAE.encode(h)[:, [n]] * SAE.decoder[n] for n in range(6)]
    parts.append(lambda h: h - SAE.decode(SAE.encode(h)))
    step = 2e-3
    slopes = [
        (readouts(lambda h, p=part: h + step * p(h)) - readouts(lambda h, p=part: h - step * p(h)))
        / (2 * step)
        for part in parts
    ]
    with torch.no_grad():
        found = features.effects(screener, short[:1], SAE, lens=1)[0]
    ours = np.stack([found[name] for name in ("margin", "raw", "lens")], axis=1)
    assert np.abs(ours).max() > 0.05 and ours == pytest.approx(np.array(slopes), abs=3e-3, rel=0.01)


def test_the_margin_alone_has_the_same_effects_and_keeps_its_value(tiny_model, short):
    folder, model = tiny_model()
    screener = Screener(find_checkpoint(str(folder)), "float32")
    (yes, no), logits = screener.chat.answer_tokens, tiny.plain_logits(model, screener.encode(short)[0])
    full, lean = features.effects(screener, short[:1], SAE), features.margin_effects(screener, short[:1], SAE)
    assert set(lean[0]) == {"margin", "answer"} and np.abs(full[0]["margin"]).max() > 0.01
    assert lean[0]["margin"] == pytest.approx(full[0]["margin"], abs=1e-6)
    assert lean[0]["answer"] == pytest.approx(
        float(logits[yes].logsumexp(0) - logits[no].logsumexp(0)), abs=1e-4
    )


def test_lifting_every_logit_alike_has_no_effect(tiny_model, short):
    screener = Screener(find_checkpoint(str(tiny_model()[0])), "float32", use_cache=False)
    yes, no = screener.chat.answer_tokens
    screener.chat.answer_tokens = (yes[:1], no[:2])
    before = features.effects(screener, short[:1], SAE, lens=1)[0]
    screener.engine.module.lm_head.weight.data += torch.linspace(-1, 1, tiny.WIDTH)
    after = features.effects(screener, short[:1], SAE, lens=1)[0]
    assert len(no) > 1 and all(
        after[name] == pytest.approx(before[name], abs=1e-4) for name in ("margin", "raw", "lens")
    )


def test_ablation_and_reconstruction_agree_with_hooks(tiny_model, short, trials):
    folder, model = tiny_model()
    screener = Screener(find_checkpoint(str(folder)), "float32")
    yes, no = screener.chat.answer_tokens

    def without(hidden):
        active = SAE.encode(hidden)
        error = hidden - SAE.decode(active)
        active[:, [1, 4]] = 0
        return SAE.decode(active) + error

    with changed(model, without):
        logits = [tiny.plain_logits(model, tokens) for tokens in screener.encode(trials[:4])]
    margins = [float(each[yes].logsumexp(0) - each[no].logsumexp(0)) for each in logits]
    assert list(screener.score(trials[:4], SAE.without([4, 1])).margin) == pytest.approx(margins, abs=1e-4)
    assert list(screener.score(trials[:4], SAE.without([1])).margin) != pytest.approx(margins, abs=1e-4)

    tokens, lost = torch.tensor(screener.encode(short)[:1]), features.losses(screener, short, SAE)[0]
    labels = tokens.clone()
    start = len(screener.chat.tokenizer.encode("<turn>user\n"))
    labels[:, : start + 1] = -100
    for name, change in {
        "intact": lambda h: h,
        "reconstructed": lambda h: SAE.decode(SAE.encode(h)),
        "zeroed": lambda h: 0 * h,
    }.items():
        with changed(model, change):
            assert lost[name] / (tokens.shape[1] - start - 1) == pytest.approx(
                model(tokens, labels=labels).loss.item(), rel=1e-4
            )


def test_training_finds_the_features_that_made_the_data():
    random = torch.Generator().manual_seed(0)
    truth = torch.nn.functional.normalize(torch.randn(12, 24, generator=random))
    active = torch.rand(5000, 12, generator=random).argsort(dim=1)[:, :2]
    data = 30 * (truth[active] * (1 + torch.rand(5000, 2, 1, generator=random))).sum(dim=1) + 100
    sae, log = train_sae(data[:4000], 0, SaeRecipe(features=24, k=2, steps=1000))
    unseen = data[4000:]
    unexplained = (sae.decode(sae.encode(unseen)) - unseen).square().mean() / unseen.var(dim=0).mean()
    assert unexplained < 0.1 and log.unexplained.iloc[-1] == pytest.approx(float(unexplained), abs=0.02)
    assert (truth @ sae.decoder.T).amax(dim=1).min() > 0.85
