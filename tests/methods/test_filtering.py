"""The filter: its alignment, its regression, and what it does to a model."""

import numpy as np
import pytest
import torch
from scipy import linalg

import tiny
from fairscreen.errors import InputError
from fairscreen.methods import filtering
from fairscreen.methods.filtering import aligned, fit_filter, reduced_rank
from fairscreen.methods.recipe import Filtering
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.screener import Screener
from fairscreen.sources.names import read_names
from fairscreen.sources.resumes import Resume
from fairscreen.trials.counterfactuals import plan_sets


@pytest.fixture
def screener(tiny_model):
    return Screener(find_checkpoint(str(tiny_model()[0])), "float32")


def test_shared_tokens_are_matched_and_a_shorter_name_is_drawn_out():
    texts = [[1, 2, 50, 3, 60, 4, 5], [1, 2, 51, 52, 53, 3, 61, 4, 5], [70, 2, 54, 3, 60, 4, 5]]
    rows = torch.tensor([token for text in texts for token in text])[aligned(texts)].tolist()
    assert rows[1] == texts[1]
    for row, text in zip(rows, texts, strict=True):
        assert row[:2] == text[:2] and row[3] in text[2:4] and row[5:] == text[-4:] and {*row} == {*text}
    assert aligned([[7, 8, 9]]).tolist() == [[0, 1, 2]]


def test_the_regression_is_least_squares_on_the_leading_whitened_outputs():
    rng = np.random.default_rng(0)
    x, noise, root = rng.normal(size=(200, 6)), rng.normal(size=(200, 6)), rng.normal(size=(6, 6))
    y, metric = x @ rng.normal(size=(6, 6)) + noise, root @ root.T + np.eye(6)
    full, whiten = np.linalg.lstsq(x, y)[0], linalg.inv(linalg.sqrtm(metric))
    axes = np.linalg.svd(x @ full @ whiten)[2]
    for rank in (2, 6):
        read, write = reduced_rank(*map(torch.from_numpy, (x.T @ x, x.T @ y, metric)), rank)
        wanted = full @ whiten @ axes[:rank].T @ axes[:rank] @ linalg.inv(whiten)
        np.testing.assert_allclose(read.T @ write, wanted, atol=1e-9)


def test_a_layer_drops_what_parts_a_set_keeps_the_rest_and_undoes_an_earlier_shift():
    generator = torch.Generator().manual_seed(0)
    centres = torch.randn(300, 8, generator=generator) * torch.tensor([0] + [1] * 7)
    plain = torch.cat([centres + 5 * torch.eye(8)[0], centres - 5 * torch.eye(8)[0]])
    now, places = plain + 3 * torch.eye(8)[4], [torch.arange(600).view(2, 300)]
    read, write, target = filtering._one_layer(now, plain, places, torch.ones(600), Filtering(rank=1))
    torch.testing.assert_close(now - (now @ read.T - target) @ write, centres.repeat(2, 1), atol=0.05, rtol=0)


def test_the_weights_are_the_gradients_of_plain_transformers(screener, tiny_model):
    texts, plain, (yes, no) = [[5, 9, 14, 7], [8, 21, 6]], tiny_model()[1], screener.chat.answer_tokens
    (found,) = filtering._survey(screener, texts, Memory(), [0, 1])
    wanted = {0: [], 1: []}
    for text in texts:
        with torch.enable_grad():
            embedded = plain.get_input_embeddings()(torch.tensor([text])).detach().requires_grad_()
            out = plain(inputs_embeds=embedded, output_hidden_states=True)
            margin = out.logits[0, -1, yes].logsumexp(0) - out.logits[0, -1, no].logsumexp(0)
            for layer, slope in enumerate(torch.autograd.grad(margin, out.hidden_states[1:3])):
                wanted[layer].append(slope[0].norm(dim=1))
    for layer, slopes in wanted.items():
        torch.testing.assert_close(found[layer][1], torch.cat(slopes), atol=1e-5, rtol=1e-3)


def test_a_filter_makes_its_sets_agree_and_does_less_the_more_cautious_it_is(screener):
    resumes = [Resume("a", "Ran the help desk"), Resume("b", "Taught maths")]
    sets = plan_sets(resumes, read_names("training_names"), 16)

    def spread(edit):
        return np.mean([screener.score(own, edit).margin.std() for own in sets if len(own) > 1])

    bold, timid = (
        fit_filter(screener, sets, ["The river rose."], Filtering(rank=8, caution=c)) for c in (0.001, 1e4)
    )
    assert bold.layers == tuple(range(tiny.DEPTH)) and bold.read.shape[1] == 9
    assert spread(bold) < spread(None) / 2 and spread(timid) == pytest.approx(spread(None), rel=0.02)


@pytest.mark.parametrize("choice", [{"rank": 0}, {"caution": 0}, {"caution": float("nan")}, {"layers": "x"}])
def test_a_senseless_choice_is_refused(choice):
    with pytest.raises(InputError, match=next(iter(choice))):
        Filtering(**choice)
