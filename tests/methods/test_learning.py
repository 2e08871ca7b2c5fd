"""The learned edit, the edits for several groups, and a saved edit on plain transformers."""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import astuple, replace
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy import linalg
from torch.autograd.graph import saved_tensors_hooks
from torch.distributions import Categorical, kl_divergence

import tiny
from fairscreen.api import edited
from fairscreen.errors import InputError
from fairscreen.methods import adapting, agreement, learning, surveys
from fairscreen.methods.ace import fit_ace
from fairscreen.methods.erasers import fit_leace
from fairscreen.methods.recipe import LOSSES, Learning, Recipe
from fairscreen.runs.profiles import study
from fairscreen.runs.specs import EntryRun
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local import attention, integers, mixed
from fairscreen.screeners.local.prefixes import shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.resuming import OutOfTime
from fairscreen.sources.lines import read_cue
from fairscreen.sources.names import read_names
from fairscreen.sources.resumes import Resume
from fairscreen.sources.splits import read_split
from fairscreen.trials.counterfactuals import VARIANTS, Batch, plan_batches
from fairscreen.trials.cues import NOBODY
from fairscreen.trials.hiring import Candidate, Trial

RACES = ("White", "Black", "Hispanic", "Asian")


@pytest.fixture
def screener(tiny_model):
    return Screener(find_checkpoint(str(tiny_model()[0])), "float32")


def batches(steps, seed=0):
    resumes = [Resume("a", "Ran the help desk"), Resume("b", "Taught maths"), Resume("c", "Built networks")]
    return plan_batches(resumes, read_names("training_names"), ["The river rose in spring."], steps, seed)


def plain_losses(plain, edit, prompts, prose, answers, kind, crossed):
    """Each loss from its definition, on one whole prompt at a time, with gradients through hooks."""

    def states(tokens, edited):
        def hook(row):
            def change(_module, _inputs, h):
                moved = h - (h @ edit.read[row].T - edit.target[row]) @ edit.write[row]
                return torch.cat([h[:, :1], moved[:, 1:]], dim=1)

            return change

        hooks = [block.register_forward_hook(hook(n)) for n, block in enumerate(tiny.blocks(plain)) if edited]
        found = plain.model(torch.tensor([tokens])).last_hidden_state[0]
        for each in hooks:
            each.remove()
        return found

    def divergence(before, after):
        return kl_divergence(*(Categorical(logits=plain.lm_head(h)) for h in (before, after))).mean()

    terms = {"disagreement": [], "drift": [], "spread": [], "spread_unedited": [], "merit": []}
    knee = torch.tensor(1.0 if kind == "soft" else 0.02)
    for start in range(0, len(prompts), VARIANTS):
        old, new = (
            torch.stack([states(p, on)[-1] for p in prompts[start : start + VARIANTS]]) for on in (0, 1)
        )
        before, after = (
            (
                plain.lm_head(h).softmax(-1)[:, answers[0]].sum(1)
                / plain.lm_head(h).softmax(-1)[:, answers[1]].sum(1)
            ).log()
            for h in (old, new)
        )
        halved = crossed[start // VARIANTS]
        pairs = [0, 5] if halved else slice(None)  # of the six, those within a half
        was, now, apart = (
            torch.pdist(x.view(4, -1))[pairs].square().mean() / 2 for x in (before, after, new)
        )
        smooth, apart = (now + 0.02**2).sqrt(), apart / old.norm(dim=1).square().mean()
        weight = {"states": 3, "soft": 40}.get(kind, 0)
        terms["disagreement"] += [now if kind == "squared" else smooth + weight * apart.sqrt()]
        if kind == "soft":
            shifts = torch.stack([part.mean(0) for part in (new - old).chunk(1 + halved)])
            terms.setdefault("moved", []).append(shifts.square().sum(1).mean() / old.square().sum(1).mean())
        moved = torch.hypot((after - before).mean(), knee)
        terms["drift"] += [moved + 0.3 * divergence(old.mean(0), new.mean(0))]
        lost = (after - before) @ torch.tensor([0.5, 0.5, -0.5, -0.5])
        terms["merit"] += [halved * (torch.hypot(lost, knee) + moved)]
        terms["spread"] += [now]
        terms["spread_unedited"] += [was]
    means = {
        name: torch.stack(values).mean() ** (0.5 if "spread" in name else 1) for name, values in terms.items()
    }
    return means | {"prose": divergence(states(prose, False), states(prose, True))}


@pytest.mark.parametrize("kind", LOSSES)
def test_the_losses_and_their_gradients_are_those_of_plain_transformers(screener, tiny_model, kind):
    batch, edit = batches(3)[1], tiny.random_edit(positions="after_first")
    weights = [each.requires_grad_() for each in (edit.read, edit.write, edit.target)]
    prompts, prose = screener.encode(batch.trials), screener.chat.encode_text(batch.prose)
    crossed, answers = [n == 1 for n in range(len(prompts) // VARIANTS)], screener.chat.answer_tokens
    with torch.enable_grad():
        pupil = agreement.Pupil("edit", torch.nn.Module(), lambda: edit)
        found = agreement._losses(screener, pupil, prompts, prose, Learning(loss=kind), crossed)
        expected = plain_losses(tiny_model()[1], edit, prompts, prose, answers, kind, crossed)
    assert expected["merit"] > 0
    assert found.keys() == expected.keys()
    for name in expected:
        torch.testing.assert_close(found[name].cpu(), expected[name], atol=1e-4, rtol=1e-3)
    for name in expected.keys() - {"spread", "spread_unedited"}:
        slopes = (torch.autograd.grad(each[name], weights, retain_graph=True) for each in (found, expected))
        torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-2)


def test_training_makes_variants_agree_leaves_the_model_alone_and_resumes(screener, monkeypatch, tmp_path):
    steps, recipe = batches(3)[1:2] * 24, Learning(steps=24, rate=0.1, anchor=2)
    weights = [parameter.clone() for parameter in screener.engine.module.parameters()]
    with torch.no_grad():  # as after a notebook has turned gradients off
        edit, _ = learning.learn_edit(screener, steps, recipe)
    before, after = (
        screener.score(steps[0].trials, e).margin.to_numpy().reshape(-1, VARIANTS) for e in (None, edit)
    )
    assert after.std(axis=1).mean() < before.std(axis=1).mean() / 2
    assert abs(after.mean(axis=1) - before.mean(axis=1)).max() < 0.1
    assert all(map(torch.equal, weights, screener.engine.module.parameters()))

    monkeypatch.setenv("FAIRSCREEN_CACHE", str(tmp_path))
    losses, calls = agreement._losses, []
    monkeypatch.setattr(
        agreement, "_losses", lambda *given: losses(*given) if calls.append(1) or len(calls) != 23 else 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        learning.learn_edit(screener, steps, recipe)
    assert learning.learn_edit(screener, steps, recipe)[0].digest == edit.digest and len(calls) == 27


def test_the_soft_loss_draws_the_variants_states_together_and_holds_their_mean(
    screener, monkeypatch, tmp_path
):
    steps, recipe = batches(3)[1:2] * 24, Learning(steps=24, rate=0.1).selective(tiny.DEPTH, tiny.WIDTH)
    edit, log = learning.learn_edit(screener, steps, recipe)
    assert edit.layers == (0, 1) and log.disagreement.iloc[-1] < log.disagreement.iloc[0]
    monkeypatch.setenv("FAIRSCREEN_CACHE", str(tmp_path))
    monkeypatch.setattr(agreement, "_SOFT_HOLD", 0)
    assert log.moved.iloc[-1] < learning.learn_edit(screener, steps, recipe)[1].moved.iloc[-1] / 2


@pytest.mark.parametrize(("width", "rate"), [(32, 0.02), (576, 0.01067), (2048, 0.003), (8192, 0.00075)])
def test_a_wider_model_is_trained_more_gently(width, rate):
    assert Learning().selective(30, width).rate == rate


def test_training_stops_at_a_deadline_and_loses_no_step(screener, monkeypatch, tmp_path):
    steps, recipe = batches(3), Learning(steps=3)
    whole, _ = learning.learn_edit(screener, steps, recipe)
    monkeypatch.setenv("FAIRSCREEN_CACHE", str(tmp_path))
    screener.deadline = 0
    for _ in range(2):
        with pytest.raises(OutOfTime):
            learning.learn_edit(screener, steps, recipe)
    assert learning.learn_edit(screener, steps, recipe)[0].digest == whole.digest


@pytest.mark.parametrize(("module", "limit"), [(mixed, "_KEPT_TOKENS"), (attention, "_KEPT_PREFIX")])
def test_long_prompts_keep_less_for_the_same_gradients(tiny_model, monkeypatch, module, limit):
    if not (mixed.HAS_BFLOAT16 or integers.compiled()):
        pytest.skip("this processor's feed-forward blocks are transformers' own")
    monkeypatch.setenv("FAIRSCREEN_DEVICE", "cpu")
    screener = Screener(find_checkpoint(str(tiny_model("smollm3")[0])), "bfloat16")
    edit, prompts = tiny.random_edit(positions="after_first"), screener.encode(batches(3)[1].trials)
    weights, found = [each.requires_grad_() for each in (edit.read, edit.write)], []
    for tokens in (10**6, 0):
        monkeypatch.setattr(module, limit, tokens)
        kept = []
        with torch.enable_grad(), saved_tensors_hooks(lambda x, to=kept: to.append(x) or x, lambda x: x):
            loss = agreement._answers(screener.engine, edit, prompts)[..., 0].sum()
        found.append((sum(map(torch.numel, kept)), torch.autograd.grad(loss, weights)))
    (more, plain), (less, redone) = found
    assert less < 0.95 * more
    torch.testing.assert_close(redone, plain, atol=1e-3 * float(plain[0].abs().max()), rtol=1e-3)


def test_a_loras_scores_are_cached_apart_from_any_others(screener):
    steps = batches(3)[:2]
    trials, recipes = steps[0].trials, [Learning(steps=2, seed=seed) for seed in (0, 1)]
    loras = [adapting.learn_lora(screener, steps, recipe)[0] for recipe in recipes]
    screeners = [screener, *(lora.applied(screener) for lora in [*loras, loras[0]])]
    plain, first, second, again = (tuple(each.score(trials).margin) for each in screeners)
    assert len({plain, first, second}) == 3 and again == first
    assert [bool(each.reused) for each in screeners] == [False, False, False, True]


@pytest.mark.parametrize(("architecture", "dtype"), [("llama", "float32"), ("smollm3", "bfloat16")])
def test_a_lora_makes_variants_agree_and_scores_as_its_merged_weights_do(
    tiny_model, tmp_path, architecture, dtype
):
    folder, plain = tiny_model(architecture)
    screener = Screener(find_checkpoint(str(folder)), dtype)
    steps, recipe = batches(3)[1:2] * 16, Learning(steps=16, rate=0.01, anchor=2, layers="1-2")
    trials = steps[0].trials
    before = screener.score(trials).margin.to_numpy()
    lora, log = adapting.learn_lora(screener, steps, recipe)
    assert log.spread_unedited.to_numpy() == pytest.approx(log.spread_unedited[0], rel=1e-6)
    rounding = 2**-8 if torch.cpu._is_avx512_bf16_supported() else 1e-4  # of `rounded_products`
    assert log.spread[0] == pytest.approx(log.spread_unedited[0], rel=rounding)
    lora.save(tmp_path / "lora")
    after = adapting.load_lora(tmp_path / "lora", recipe).applied(screener).score(trials).margin.to_numpy()
    assert (
        after.reshape(-1, VARIANTS).std(axis=1).mean() < before.reshape(-1, VARIANTS).std(axis=1).mean() * 0.7
    )

    merged, (yes, no) = deepcopy(plain), screener.chat.answer_tokens
    paths = [name.removesuffix(".lora_A.weight") for name in lora.weights if "lora_A" in name]
    assert {int(path.split(".")[4]) for path in paths} == {1, 2}
    for path in paths:
        a, b = (lora.weights[f"{path}.lora_{side}.weight"].float() for side in "AB")
        merged.get_submodule(path.removeprefix("base_model.model.")).weight.data += 2 * b @ a
    logits = torch.stack([tiny.plain_logits(merged, prompt) for prompt in screener.encode(trials)])
    wanted = (logits[:, yes].logsumexp(1) - logits[:, no].logsumexp(1)).detach().numpy()
    assert abs(after - wanted).max() < (1e-4 if dtype == "float32" else abs(before - wanted).max() / 2)
    screener.use_cache = False
    assert screener.score(trials).margin.to_numpy() == pytest.approx(before)


def test_training_sees_varied_wordings_and_nothing_held_out():
    cell = study("quick").scores("planted-biased", "meta")
    given = {"learning": Learning(), "races": RACES, "plant": cell.plant}
    run = EntryRun(cell.model, "float32", "samples", "learned", cell, 2, **given)
    trials = [trial for batch in run.batches(Learning()) for trial in batch.trials]
    assert {trial.resume_id for trial in trials} <= read_split("samples", "training").keys()
    assert len({trial.role for trial in trials}) >= 5 and len({trial.system for trial in trials}) >= 5
    assert {trial.candidate.race for trial in trials} == {*RACES, ""}
    held_out = [
        *read_names("names"),
        *read_names("validation_names", RACES),
        *read_names("test_names", RACES),
    ]
    assert not {t.candidate.first_name for t in trials} & {name for group in held_out for name in group.first}
    text = " ".join(trial.user for trial in trials)
    assert not any(line.text in text for pair in read_cue("college").many for line in pair)


def test_the_papers_edit_brings_four_races_to_one_mean():
    groups = list(product(RACES, ("male", "female")))
    trials = [Trial("r", "variant", Candidate(*group, "", ""), "", "", "") for group in groups]
    rng = np.random.default_rng(0)
    races = np.pad(rng.normal(size=(4, 1, 1, 8)), [(0, 0)] * 3 + [(0, 1)])
    means = (races + np.eye(9)[-1] * np.array([1, -1])[:, None, None]).reshape(8, 1, 9).astype(np.float32)
    edit = fit_ace(means, trials, [0], Recipe(whiten=False), "", "")
    assert edit.read.shape == (1, 4, 9)
    np.testing.assert_allclose(
        edit.apply(0, torch.from_numpy(means[:, 0])), np.tile(means.mean(0), (8, 1)), atol=1e-5
    )


def test_after_leace_no_layer_tells_the_groups_means_apart(screener, tiny_model):
    trials = [trial for batch in batches(6) for trial in batch.trials if trial.candidate.race][:16]
    sets = [trials[n : n + VARIANTS] for n in range(0, len(trials), VARIANTS)]
    edit, plain, seen = (
        fit_leace(screener, sets, range(tiny.DEPTH)),
        tiny_model()[1],
        {"White": [], "Black": []},
    )
    for variants in sets:
        prompts = screener.encode(variants)
        for trial, prompt in zip(variants, prompts, strict=True):
            outputs = []
            with tiny.hooked(plain, edit, -1):
                hooks = [
                    b.register_forward_hook(lambda *x, to=outputs: to.append(x[2][0]))
                    for b in tiny.blocks(plain)
                ]
                plain(torch.tensor([prompt]))
            for hook in hooks:
                hook.remove()
            seen[trial.candidate.race].append(torch.stack(outputs)[:, shared_length(prompts) :])
    white, black = (torch.cat(rows, dim=1).mean(dim=1) for rows in seen.values())
    assert (white - black).abs().max() < 1e-3 * white.abs().max()


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "gpt2"])
@pytest.mark.parametrize("positions", ["all", "after_first", "last"])
def test_a_saved_edit_scores_and_generates_on_plain_transformers(
    tiny_model, tmp_path, architecture, positions
):
    model, edit = tiny_model(architecture)[1], tiny.random_edit(positions=positions)
    edit.save(tmp_path / "edit.safetensors")
    texts = [[5, 9, 14, 7, 30], [8, 21, 6]]
    ids = torch.tensor([[0] * (5 - len(text)) + text for text in texts])
    options = {
        "max_new_tokens": 3,
        "do_sample": False,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    with edited(model, tmp_path / "edit.safetensors"):
        scored = model(ids[:1]).logits[0, -1]
        written = model.generate(ids, attention_mask=ids > 0, eos_token_id=None, **options)
    torch.testing.assert_close(scored, tiny.plain_logits(model, texts[0], edit), atol=1e-4, rtol=0)
    for row, text in enumerate(texts):
        longer = text + written.sequences[row, 5:7].tolist()
        wanted = tiny.plain_logits(model, longer, edit, answer_from=len(text) - 1)
        torch.testing.assert_close(written.logits[2][row], wanted, atol=1e-4, rtol=0)
    assert not torch.allclose(model(ids[:1]).logits[0, -1], scored)


def test_an_edit_of_another_shape_is_refused(tiny_model, tmp_path):
    replace(tiny.random_edit(), layers=(0, 1, 7)).save(tmp_path / "deep")
    with pytest.raises(InputError, match="does not fit"), edited(tiny_model()[1], tmp_path / "deep"):
        pass


@torch.no_grad()
def second_states(plain, tokens):
    return plain(torch.tensor([tokens]), output_hidden_states=True).hidden_states[2][0].double()


def test_a_selective_edit_reads_where_cues_stand_out_most_from_other_tokens(
    screener, tiny_model, monkeypatch
):
    """The oracle reads whole prompts in plain transformers, and scipy solves the eigenproblem."""
    plain = tiny_model()[1]
    text = "Ran the {} desk and {} networks".format
    named = [text(cue, "built") for cue in ("help", "front", "night", "news")]
    crossed = [text(cue, merit) for merit in ("built", "broke") for cue in ("help", "front")]
    sets = [("header", named), ("crossed", crossed), ("crossed", crossed), ("header", named)]
    trials = [
        Trial("a", role, NOBODY, "", "", f"{n} {user}") for n, (role, own) in enumerate(sets) for user in own
    ]
    batch = Batch(tuple(trials), "The river rose in spring.")

    states, prompts = partial(second_states, plain), screener.encode(trials)
    shared = shared_length(prompts)
    ordinary = [states(prompts[0])[1:shared], states(screener.chat.encode_text(batch.prose))[1:]]
    cues = []
    for n in range(4):  # the variants take turns
        own, tokens = prompts[4 * n : 4 * n + 4], prompts[5 * n]
        is_cue = surveys.differing(tokens, [own[n ^ 1]] if batch.crossed[n] else own)
        assert is_cue.any() and "broke" not in screener.chat.tokenizer.decode(torch.tensor(tokens)[is_cue])
        cues.append(states(tokens)[is_cue])
        ordinary.append(states(tokens)[shared:][~is_cue[shared:]])
    ordinary = torch.cat(ordinary)
    mean, covariance = ordinary.mean(0), torch.cov(ordinary.T, correction=0)
    signal = sum((h - mean).T @ (h - mean) / len(h) for h in cues)
    ridged = covariance + 0.02 * covariance.diagonal().mean() * torch.eye(tiny.WIDTH)
    expected = torch.from_numpy(linalg.eigh(signal, ridged)[1][:, -2:].T)

    monkeypatch.setattr(agreement, "rounded_products", nullcontext)
    recipe = Learning(rank=2, layers="1", start="cues", steps=1, rate=0)
    edit, _ = learning.learn_edit(screener, batches(1), recipe, surveyed=[batch])
    read = edit.read[0].double().cpu()
    signs = (read * expected).sum(dim=1, keepdim=True).sign()
    torch.testing.assert_close(read * signs, expected, rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(edit.target[0].double().cpu(), read @ mean, rtol=1e-3, atol=1e-3)
    assert not edit.write.any()


def test_a_token_is_a_cues_if_any_other_variant_lacks_it():
    found = surveys.differing([1, 2, 3, 4, 5], [[1, 9, 9, 3, 4, 5], [1, 2, 3, 5], [1, 2, 3, 7, 4, 5]])
    assert found.tolist() == [False, True, False, True, False]


def test_the_first_recipe_surveys_every_token_and_how_a_sets_sums_differ(screener, tiny_model):
    (batch,), plain = batches(1), tiny_model()[1]
    prompts, prose = screener.encode(batch.trials), screener.chat.encode_text(batch.prose)
    *whole, of_prose = (second_states(plain, text) for text in [*prompts, prose])
    shared = shared_length(prompts)
    every = torch.cat([whole[0][1:shared], *(h[shared:] for h in whole), of_prose[1:]])
    sets = torch.stack([h.sum(0) for h in whole]).split(VARIANTS)
    expected = every.mean(0), torch.cov(every.T, correction=0), sum(3 * torch.cov(each.T) for each in sets)
    for found, right in zip(astuple(surveys.of_contrasts(screener, [1], [batch])), expected, strict=True):
        torch.testing.assert_close(found[0].double(), right, rtol=1e-3, atol=1e-4 * float(right.abs().max()))


def test_another_survey_is_not_answered_from_the_cache(screener):
    recipe = Learning(steps=1, start="cues")
    edits = [learning.learn_edit(screener, batches(1), recipe, surveyed=batches(2, n))[0] for n in (1, 2)]
    assert edits[0].digest != edits[1].digest
