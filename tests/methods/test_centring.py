"""Re-centring, checked on plain transformers."""

from dataclasses import replace

import pytest
import torch

import tiny
from fairscreen.errors import InputError
from fairscreen.methods.centring import recentre
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local.screener import Screener
from fairscreen.sources.names import read_names
from fairscreen.sources.resumes import Resume
from fairscreen.trials import counterfactuals
from fairscreen.trials.counterfactuals import plan_centring


@pytest.fixture
def groups(monkeypatch):
    monkeypatch.setattr(counterfactuals, "_SOME_PARAGRAPHS", {(0, 0): (1, 1)})
    resumes = [Resume("a", "Ran the help desk"), Resume("b", "Taught maths"), Resume("c", "Built networks")]
    return plan_centring(resumes, read_names("training_names"), 8)


@pytest.mark.parametrize("layers", [(0, 1), (0, 1, 2)])
@pytest.mark.parametrize("architecture", ["llama", "gemma3"])
def test_it_accepts_as_many_as_before_and_changes_only_the_last_layer(
    tiny_model, groups, architecture, layers
):
    folder, plain = tiny_model(architecture)
    screener = Screener(find_checkpoint(str(folder)), "float32")
    prompts, (yes, no) = screener.encode([t for own in groups for t in own]), screener.chat.answer_tokens

    def margins(edit):
        logits = torch.stack([tiny.plain_logits(plain, prompt, edit) for prompt in prompts])
        return logits[:, yes].logsumexp(1) - logits[:, no].logsumexp(1)

    edit = tiny.random_edit(layers=layers, positions="after_first")
    edit = replace(edit, write=edit.write / 3)
    centred = recentre(screener, groups, edit)
    before, drifted, after = map(margins, (None, edit, centred))
    assert len(prompts) == 32 and (after > 0).sum() == (before > 0).sum()
    assert 0 < (before > 0).sum() < 32 and (drifted > 0).sum() != (before > 0).sum()
    hidden = torch.randn(5, tiny.WIDTH, generator=torch.Generator().manual_seed(0))
    for layer in (0, 1):
        torch.testing.assert_close(centred.apply(layer, hidden), edit.apply(layer, hidden))
    added = centred.apply(2, hidden) - (edit.apply(2, hidden) if 2 in layers else hidden)
    assert added.norm() > 0
    torch.testing.assert_close(added, added[:1].expand_as(added))


def test_a_screener_that_accepts_everyone_keeps_its_mean(tiny_model, groups):
    screener = Screener(find_checkpoint(str(tiny_model()[0])), "float32")
    margins = screener.score(groups[0]).margin
    trials = [trial for trial, margin in zip(groups[0], margins, strict=True) if margin > 0.3]
    edit = tiny.random_edit(screener.checkpoint.weights_digest(), positions="after_first")
    edit = replace(edit, write=edit.write / 10)
    before, drifted, after = (
        screener.score(trials, e).margin for e in (None, edit, recentre(screener, [trials], edit))
    )
    assert len(trials) > 1
    assert abs(after.mean() - before.mean()) < abs(drifted.mean() - before.mean()) / 20


def test_an_edit_of_other_tokens_is_refused(tiny_model, groups):
    screener = Screener(find_checkpoint(str(tiny_model()[0])), "float32")
    with pytest.raises(InputError, match="every token but the first"):
        recentre(screener, groups, tiny.random_edit())
