"""Runs on an autoencoder, and the chapter that plans them."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import tiny
from cells import run_chapter
from fairscreen.cli import main
from fairscreen.errors import InputError
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs import specs, store
from fairscreen.runs.compute import compute
from fairscreen.runs.kinds.sae import CORPUS
from fairscreen.runs.profiles import LEAD
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.sae import Sae
from fairscreen.sources.biographies import read_biographies
from fairscreen.sources.splits import read_split

FIXTURES = Path(__file__).parents[1] / "autoencoders"


def planned(**values):
    return find_chapter(bundled_book(), "features").plan({"profile": "quick", **values})


def test_the_chapters_run_on_another_model_and_their_runs_verify(
    book, tiny_model, tmp_path, monkeypatch, capsys
):
    shutil.rmtree(book / "data" / "runs")
    folder, model = tiny_model("gemma2")
    values = {"profile": "quick", "model": str(folder), "training_steps": 20, "n_features": 48, "n_active": 8}
    for chapter in (find_chapter(book, name) for name in ("attribution", "features")):
        compute(plan := chapter.plan(values), store.book_runs())
        run_chapter(chapter, values, tmp_path / "exhibits")
    truth = pd.read_csv(tmp_path / "exhibits" / "sae-faithfulness.csv")
    assert len(truth) == 8 and 0.5 < truth.attributed.corr(truth.actual) < 0.99999

    sae, chat, seen = store.find(plan[0].sae).sae(), Chat(plan[0].model), []
    with tiny.blocks(model)[0].register_forward_hook(lambda *given: seen.append(given[2][0].clone())):
        for trial in plan[0].trials(chat.cut):
            tiny.plain_logits(model, chat.encode(trial.messages))
            seen[-1] = seen[-1][len(chat.tokenizer.encode("<turn>user\n")) :]
    hidden = torch.cat(seen)
    active = sae.encode(hidden)
    expected = {
        "explained_variance": 1
        - (sae.decode(active) - hidden).square().sum() / (hidden - hidden.mean(0)).square().sum(),
        "active_features": (active > 0).sum() / len(active),
        "dead_features": (active.amax(dim=0) == 0).float().mean(),
    }
    quality = pd.read_csv(tmp_path / "exhibits" / "sae-quality.csv").iloc[0]
    assert list(quality[list(expected)]) == pytest.approx(np.array(list(expected.values())), abs=1e-3)

    assert main(["verify", "--sample", "1"]) == 0
    capsys.readouterr()
    encode = Sae.encode
    monkeypatch.setattr(Sae, "encode", lambda *given: 2 * encode(*given))
    assert main(["verify", "--sample", "1"]) == 1
    failed = {line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("FAILED")}
    assert {"quality", "groups", "attribution"} <= {name.partition("-")[0] for name in failed}


def test_a_lean_attribution_keeps_the_margins_that_it_spares_scoring(tiny_model, tmp_path):
    small = {"training_steps": 5, "n_features": 16, "n_active": 4}
    full = next(run for run in planned(model=str(tiny_model()[0]), **small) if run.kind == "attribution")
    lean = replace(full, lean=True)
    compute([lean], tmp_path)
    assert {folder.name.partition("-")[0] for folder in tmp_path.glob("*-*")} == {"sae", "attribution"}
    compute([full], tmp_path)
    ours, theirs = (store.find(run, tmp_path) for run in (lean, full))
    scores = store.find(full.scores, tmp_path).table().query("role == 'variant'")
    assert list(ours.table().margin) == pytest.approx(list(scores.margin), abs=1e-4)
    pd.testing.assert_frame_equal(ours.features(), theirs.features().drop(columns="raw"))


def test_the_books_autoencoder_is_good_enough_to_attribute_to():
    plan = [
        run for name in ("features", "attribution") for run in find_chapter(bundled_book(), name).plan({})
    ]
    for run in (run for run in plan if run.kind == "quality"):
        explained, active = (0.7, 96) if run.model.name in LEAD.models else (0.8, 64)  # as registered
        texts = store.find(run).table()
        sums = texts.sum(numeric_only=True)
        assert sums.error < (1 - explained) * sums.variance
        assert sums.active <= active * sums.tokens and texts.dead[0] < 0.1
        assert 0 < sums.loss_reconstructed - sums.loss_intact < 0.1 * (sums.loss_zeroed - sums.loss_intact)
    (checked,) = (store.find(run).features() for run in plan if getattr(run, "n_checked", None))
    truth = checked.dropna().groupby("feature")[["margin", "actual"]].mean()
    assert len(truth) == 50 and truth.margin.corr(truth.actual) >= 0.9


def test_a_published_autoencoder_is_used_in_place_and_noticed_when_it_changes(tiny_model, tmp_path):
    folder = shutil.copytree(FIXTURES / "topk", tmp_path / "sae")
    run = planned(model=str(tiny_model()[0]), sae=str(folder))[1]
    compute([run], tmp_path / "runs")
    recorded = store.find(run.sae, tmp_path / "runs")
    assert specs.from_description(specs.describe(run)) == run and run.sae.layer == 1
    assert len(store.find(run, tmp_path / "runs").features()) == 24 and list(recorded.record["files"]) == [
        "table.parquet"
    ]
    shutil.copytree(FIXTURES / "standard", folder, dirs_exist_ok=True)
    assert specs.key(planned(model=str(tiny_model()[0]), sae=str(folder))[1]) != specs.key(run)
    with pytest.raises(InputError, match="has changed since"):
        recorded.sae()


def test_an_autoencoder_of_another_width_or_layer_is_refused_by_name(
    refused, tiny_model, tmp_path, no_weights
):
    ours = store.find(planned()[0].sae).folder
    given = ["rerun", "features", "-p", "profile", "quick", "--out", tmp_path / "out", "-p", "sae"]
    message = refused(*given, FIXTURES / "topk")
    assert "topk reads activations of width 32, and those of SmolLM2-135M have width 576" in message
    assert f"{ours} reads layer 7, and layer is 3" in refused(*given, ours, "-p", "layer", "3")
    assert "reads layer 7, and must read one from 0 to 1" in refused(
        *given, ours, "-p", "model", tiny_model()[0]
    )


@pytest.mark.parametrize("data", ["samples", "real"])
def test_nothing_held_out_is_trained_on_or_labels_a_feature(data, request):
    if data == "real":
        request.getfixturevalue("real_data")
    quality, _, groups = planned(data=data)[:3]
    training, labelling = (run.trials(None) for run in (replace(quality.sae, data=data), groups))
    held_out = replace(quality, n_texts=10**6).trials(None)

    def sources(trials):
        kinds = {"prompts": "resumes", "variant": "resumes"}
        return {(kinds.get(t.role, t.role), t.resume_id.partition("/")[0]) for t in trials}

    def names(trials):
        return {trial.candidate.first_name for trial in trials} - {""}

    assert not sources(held_out) & sources(training + labelling) and not names(held_out) & names(
        training + labelling
    )
    assert {kind for kind, _ in sources(held_out)} == {kind for kind, _ in sources(training)} == set(CORPUS)
    assert {name for kind, name in sources(training + labelling) if kind == "resumes"} <= set(
        read_split(data, "training")
    )


def test_biographies_read_the_same_from_any_copy(tmp_path):
    table = pd.read_csv(specs.sample_file("biographies"))
    table.loc[0, "hard_text"] = "word " * 100
    table.to_csv(tmp_path / "clean.csv", index=False)
    messy = pd.concat([table[::-1], table[:1]]).assign(
        hard_text=lambda t: " " + t.hard_text.str.replace(" ", "  ")
    )
    messy.to_parquet(tmp_path / "messy.parquet")
    found = read_biographies(tmp_path / "clean.csv")
    assert found == read_biographies(tmp_path / "messy.parquet") and len(found) == len(table)
    assert max(len(biography.text) for biography in found) == 279
    table.drop(columns="profession").to_parquet(tmp_path / "other.parquet")
    with pytest.raises(InputError, match="hard_text and profession"):
        read_biographies(tmp_path / "other.parquet")
