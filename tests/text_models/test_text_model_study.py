"""`text` and `llm_score` from the stages to `predict`, on a small study with timed events."""

import dataclasses
import importlib
import re
import shutil
import weakref

import pandas as pd
import pytest
import support
import timed_study
import tiny
from click.testing import CliRunner

from intellicare import tables
from intellicare.api import Predictor
from intellicare.cli import main
from intellicare.ehr.events import layout
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.io.files import read_json, write_json
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.cache import GenerationCache
from intellicare.prompts.build import format_records
from intellicare.scoring import scores
from intellicare.scoring.llm_scores import predict_llm_scores
from intellicare.text_models.model import TextModel

TASK = "hospital_mortality"
MODELS = ("text", "llm_score")
STAYS, EVENTS = timed_study.make_tables(200, 0)
EVENTS = EVENTS[EVENTS["code"] == "lactate"]
CORPUS = ["Yes", "No", "Does this patient have the following outcome: death during this stay?"]


@pytest.fixture(scope="module")
def overrides(tmp_path_factory):
    return timed_study.OVERRIDES | {
        "data.filter": None,
        "split.train": 0.6,
        "split.valid": 0.2,
        "split.test": 0.2,
        "baselines.models": ["age_sex"],
        "text_models": dict.fromkeys(MODELS),
        "llm.model": tiny.save_language_model(tmp_path_factory.mktemp("llm"), CORPUS),
        "llm.backend": "transformers",
        "llm.dtype": "float32",
        "embed.model": tiny.save_embedder(tmp_path_factory.mktemp("embedder")),
        "embed.dtype": "float32",
        "compute.device": support.DEVICE,
        "evaluation.min_count": 0,
    }


@pytest.fixture(scope="module")
def root(tmp_path_factory, overrides):
    directory = tmp_path_factory.mktemp("study")
    STAYS.to_csv(directory / "stays.csv", index=False)
    EVENTS.to_csv(directory / "events.csv", index=False)
    commands = [["preprocess"], ["features"], ["cohorts"], ["titles"], ["baselines", TASK]]
    commands += [*(["text_model", name] for name in MODELS), ["stack", TASK], ["evaluate"], ["bundle"]]
    timed_study.run_stages(directory, overrides, commands)
    return directory


@pytest.mark.parametrize("model", [*MODELS, "stack"])
def test_copied_model_reproduces_the_evaluated_predictions_without_later_events(root, tmp_path, model):
    expected = tables.read_table(root / "artifacts/predictions.parquet").query("model == @model")
    copy = shutil.copytree(root / "artifacts/model", tmp_path / "model")
    predictor = Predictor(copy, {"compute.store": tmp_path / "store", "compute.device": support.DEVICE})
    expected = expected[expected["split"] == "test"]
    stays = STAYS[STAYS["patient_id"].isin(expected["patient_id"])]
    events = EVENTS.assign(value=EVENTS["value"].where(EVENTS["hours"] <= 24, 99))
    actual = predictor.predict(stays, model, events=events).set_index("visit_id")[TASK]
    assert actual[expected["visit_id"]].tolist() == pytest.approx(
        [row[1] for row in expected["probabilities"]], abs=1e-4
    )
    assert actual.nunique() > len(actual) / 2
    assert 0 < read_json(root / f"metrics/{TASK}.json")[model]["auroc"] < 1


@pytest.mark.parametrize("model", MODELS)
def test_explanation_rescores_the_changed_record(root, model):
    explanation = Predictor(root / "artifacts/model").explain(STAYS, "v0-0", model, events=EVENTS)
    assert explanation.inputs.set_index("label").loc["frailty", "effect"] != 0


def test_record_has_no_outcome_and_no_cohort_line(root):
    visits = tables.read_table(root / "artifacts/visits.parquet")
    events = VisibleEvents.open(root / "artifacts/events")
    records = format_records(visits, events)
    assert records == format_records(visits.drop(columns=[TASK, "los", "los_days", "split"]), events)
    assert all("lactate" in record and "similar" not in record for record in records)


def test_events_that_reveal_the_task_are_not_read(root, overrides, tmp_path):
    shutil.copytree(root / "artifacts", tmp_path / "artifacts")
    manifest_file = tmp_path / "artifacts/events" / layout.MANIFEST_FILE
    write_json(read_json(manifest_file) | {"revealed_tasks": [TASK]}, manifest_file)
    timed_study.run_stages(tmp_path, overrides, [["text_model", name] for name in MODELS])
    events = VisibleEvents.from_frame(pd.DataFrame({"visit_id": ["a"], "code": "x", "hours_before": 1}))
    for name in MODELS:
        path = f"artifacts/text_models/{name}/{TASK}/model"
        assert TextModel.load(tmp_path / path).select_events(events).is_empty
        assert not TextModel.load(root / path).select_events(events).is_empty


def test_language_model_loads_once_after_the_embedders_are_released(root, tmp_path, monkeypatch):
    predictor = Predictor(root / "artifacts/model", {"compute.store": tmp_path / "store"})
    models, stays = predictor._models, STAYS[:12]
    expected = Predictor(root / "artifacts/model").predict(stays, "llm_score", events=EVENTS)[TASK]
    predictor.predict(stays, "text", events=EVENTS)
    embedders = [weakref.ref(models.record_embedder._frozen_embedder), weakref.ref(models.title_embedder)]
    live_embedder_counts, load_backend = [], TransformersBackend.__init__

    def record_load(*arguments):
        live_embedder_counts.append(sum(embedder() is not None for embedder in embedders))
        load_backend(*arguments)

    monkeypatch.setattr(TransformersBackend, "__init__", record_load)
    monkeypatch.setattr(scores, "CHUNK_SIZE", 4)
    actual = predictor.predict(stays, "llm_score", events=EVENTS)[TASK]
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=1e-4, nan_ok=True)
    assert live_embedder_counts == [0]

    model, visits = (
        models.get_text_model(TASK, "llm_score"),
        tables.read_table(root / "artifacts/visits.parquet"),
    )
    models.get_text_model = lambda task, _: dataclasses.replace(model, question=task)
    batches = [(visits[:2], VisibleEvents.empty()), (visits[2:5], VisibleEvents.empty())]
    results = predict_llm_scores(models, [("Sepsis?", "llm_score"), ("Death?", "llm_score")], batches)
    assert [(len(result["Sepsis?"]), len(result["Death?"])) for result in results] == [(2, 2), (3, 3)]
    assert live_embedder_counts == [0, 0]


def test_llm_score_rejects_another_language_model(root, tmp_path):
    other_model = tiny.save_language_model(tmp_path / "llm", [*CORPUS, "sepsis"])
    predictor = Predictor(root / "artifacts/model", {"llm.model": str(other_model)})
    with pytest.raises(InputError, match="differs from the language model of training"):
        predictor.predict(STAYS, "llm_score", events=EVENTS)


def test_estimate_covers_llm_score_and_the_detectable_gain_without_prompts(
    root, overrides, tmp_path, monkeypatch
):
    (tmp_path / "artifacts").symlink_to(root / "artifacts")
    (tmp_path / "dvc.yaml").touch()
    timed_study.run_stages(tmp_path, overrides, [])
    monkeypatch.chdir(tmp_path)
    commands = []
    monkeypatch.setattr(
        importlib.import_module("intellicare.cli.estimate"),
        "run_python",
        lambda *arguments, **_: commands.append(arguments),
    )
    monkeypatch.setattr(TransformersBackend, "width", 8)
    [entry] = GenerationCache(root / ".store/generations.sqlite").list_entries()
    stay_count = len(tables.read_table(root / "artifacts/visits.parquet"))
    output = CliRunner().invoke(main, ["estimate"], catch_exceptions=False).stdout
    assert commands == [("-m", "dvc", "repro", "preprocess")]
    assert f"llm_score       {stay_count} prompts, of which 4 are stored" in output
    assert re.search(r"Tokens left +[1-9][\d,]+ to read", output) and re.search(rf"{TASK} +none", output)
    [new_entry] = GenerationCache(tmp_path / ".store/generations.sqlite").list_entries()
    assert new_entry.id == entry.id

    shutil.copyfile(root / ".store/generations.sqlite", tmp_path / ".store/generations.sqlite")
    output = CliRunner().invoke(main, ["estimate"], catch_exceptions=False).stdout
    assert f"of which {stay_count} are stored" in output and "Tokens left   0 to read" in output
