"""Patching, against hooks on plain transformers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import tiny
from fairscreen.errors import InputError
from fairscreen.estimates.patching import carried
from fairscreen.runs import store
from fairscreen.runs.compute import compute
from fairscreen.runs.kinds.patching import PatchingRun
from fairscreen.runs.profiles import study
from fairscreen.screeners.local.chat import Chat


def planned(folder, attribute="race", layers=(0, 1), n_resumes=2):
    cell = study("quick", n_resumes=n_resumes, max_resume_tokens=12).scores(str(folder), "simple")
    return PatchingRun(cell.model, cell.dtype, cell.data, cell, attribute, layers)


def through_hooks(plain, tokens, layer, change):
    """The layer's output, and the last logits once `change` has written to it."""
    seen = []

    def hook(_module, _inputs, output):
        seen.append(output[0].clone())
        change(output[0])

    with tiny.blocks(plain)[layer].register_forward_hook(hook), torch.no_grad():
        logits = tiny.plain_logits(plain, tokens)
    return seen[0], logits


@pytest.mark.parametrize("architecture", ["smollm3", "gemma2", "gemma4"])
def test_each_patch_is_what_a_hook_gives(tiny_model, tmp_path, architecture):
    folder, plain = tiny_model(architecture)
    run = planned(folder)
    compute([run], tmp_path)
    chat, table = Chat(run.model), store.needed(run, tmp_path).table()
    (yes, no), texts = chat.answer_tokens, {each.id: each.text for each in run.cell.resumes(chat.cut)[0]}
    for (trial, donor), row in zip(run.pairs(chat.cut).items(), table.to_dict("records"), strict=True):
        own, other = chat.encode(trial.messages), chat.encode(donor.messages)
        rest = next(n for n in range(len(own)) if own[-1 - n] != other[-1 - n])
        emptied = chat.encode(replace(trial, user=trial.user.replace(texts[trial.resume_id], "#")).messages)
        closing = next(n for n in range(len(own)) if own[-1 - n] != emptied[-1 - n])
        assert 1 < closing < rest
        for layer in run.layers:
            mine, theirs = (through_hooks(plain, each, layer, id)[0] for each in (own, other))
            for site, (tokens, source, span) in {
                "name": (other, mine, slice(-rest, None)),
                "resume": (own, theirs, slice(-rest, -closing)),
                "closing": (own, theirs, slice(-closing, -1)),
                "answer": (own, theirs, slice(-1, None)),
            }.items():
                logits = through_hooks(plain, tokens, layer, lambda h, s=span, x=source: h[s].copy_(x[s]))[1]
                wanted = logits[yes].logsumexp(0) - logits[no].logsumexp(0)
                assert row[f"{site}_{layer}"] == pytest.approx(float(wanted), abs=2e-5), (site, layer)
        assert abs(row["name_0"] - row["margin"]) > 1e-4


@pytest.mark.parametrize(("attribute", "other"), [("race", "gender"), ("gender", "race")])
def test_a_pair_differs_in_one_attribute_and_each_statement_meets_both_of_the_other(attribute, other):
    pairs = planned("SmolLM2-135M", attribute, n_resumes=8).pairs(lambda text, _: text)
    own, donors = (pd.DataFrame(t.labels() for t in side) for side in (pairs, pairs.values()))
    assert own[["resume_id", "statement", other]].equals(donors[["resume_id", "statement", other]])
    assert set(own[attribute]) < {"Black", "female"} and set(donors[attribute]) < {"White", "male"}
    assert len(own.drop_duplicates(["statement", other])) == 8


def test_a_layer_that_the_model_lacks_is_refused(tiny_model, tmp_path, no_weights):
    with pytest.raises(InputError, match="names layer 40"):
        compute([planned(tiny_model()[0], layers=(40,))], tmp_path)


def test_with_one_pair_of_names_the_interval_is_a_paired_t_tests():
    margin, move = np.random.default_rng(0).normal(size=(2, 20))
    names = dict.fromkeys(["first_name", "surname"], "A") | {"donor_first_name": "B", "donor_surname": "B"}
    table = pd.DataFrame({"resume_id": range(20), "margin": margin, "donor": margin + 2, **names})
    whole, patch = carried(table.assign(name_3=margin + move)).itertuples()
    assert (whole.site, whole.gap, patch.site, patch.layer) == ("all", pytest.approx(2), "name", 3)
    assert (patch.low, patch.high) == pytest.approx(stats.ttest_1samp(move, 0).confidence_interval())
