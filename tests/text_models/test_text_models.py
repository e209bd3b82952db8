"""The head, fine-tuning and the parameters of `text` and `llm_score`."""

import numpy as np
import pandas as pd
import pytest
import support
import tiny
import yaml
from dvc.repo import Repo
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.baselines.ensemble import LogLinearEnsemble
from intellicare.baselines.stack import fit_stack
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.prompts.build import format_records
from intellicare.text_models import fine_tuning
from intellicare.text_models.config import TextConfig
from intellicare.text_models.dependencies import select_dependencies
from intellicare.text_models.head import LinearHead, fit_head
from intellicare.text_models.llm_score import build_question
from intellicare.text_models.model import TextModel
from intellicare.text_models.text import RecordEmbedder, fit_text

VISITS = support.make_clustered_visits(400)
IS_TRAINING = (VISITS["split"] == "train").to_numpy()


def test_head_predicts_training_stays_out_of_fold_and_reads_no_other_labels():
    features = np.random.default_rng(0).normal(size=(len(VISITS), 300)).astype(np.float32)
    head, probabilities = fit_head(features, VISITS, "mortality")
    labels = VISITS["mortality"][IS_TRAINING]
    assert roc_auc_score(labels, head.predict(features)[IS_TRAINING, 1]) > 0.85
    assert roc_auc_score(labels, probabilities[IS_TRAINING, 1]) < 0.6
    flipped = VISITS.assign(mortality=VISITS["mortality"].where(IS_TRAINING, 1 - VISITS["mortality"]))
    assert np.array_equal(fit_head(features, flipped, "mortality")[1], probabilities)


@pytest.mark.parametrize("scale", [1e-3, 30, 0])
def test_head_is_calibrated_at_any_feature_scale(scale):
    features = scale * (
        VISITS[["mortality"]].to_numpy(float) + np.random.default_rng(0).normal(5, 1, (400, 1))
    )
    probabilities = fit_head(features, VISITS, "mortality")[1][:, 1]
    assert probabilities.mean() == pytest.approx(VISITS["mortality"].mean(), abs=0.04)
    assert (roc_auc_score(VISITS["mortality"], probabilities) > 0.7) == (scale > 0)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    overrides = {
        "embed.model": tiny.save_embedder(tmp_path_factory.mktemp("embedder")),
        "embed.dtype": "float32",
    }
    params = support.make_params(overrides | {"compute.device": support.DEVICE})
    return RecordEmbedder(params.embed, params.compute)


def make_short_stays(stay_count):
    """Return stays whose records differ only in one predictor, which determines `mortality`."""
    visits = VISITS[:stay_count].assign(
        age=50.0, sex="male", **dict.fromkeys(tables.TITLE_COLUMNS, ((),) * stay_count)
    )
    return visits.assign(**{"feature:risk": np.where(visits["mortality"], "acute sepsis death", "low")})


@pytest.mark.parametrize(("max_parameters", "expected_rank"), [(10**9, None), (0, 16)])
def test_fine_tuning_learns_and_reloads(embedder, tmp_path, monkeypatch, max_parameters, expected_rank):
    monkeypatch.setattr(fine_tuning, "MAX_FULL_TUNING_PARAMETERS", max_parameters)
    visits, events = make_short_stays(32), VisibleEvents.empty()
    examples = fine_tuning.LabelledTexts(
        format_records(visits, events), tables.get_labels(visits, "mortality")
    )
    tunable = fine_tuning.TunableEmbedder(embedder.settings, embedder.compute, "auto")
    vectors, coefficients = tunable.encode(examples.texts), np.random.default_rng(0).normal(0, 2, (32, 2))
    head = LinearHead(
        coefficients, -vectors.mean(0) @ coefficients, LogLinearEnsemble(np.ones(1), np.zeros(2))
    )
    config = TextConfig(learning_rate=0.003, epochs=6, batch_size=8)
    tuned_head = fine_tuning.fine_tune_embedder(tunable, head, examples, examples, config)
    expected = tuned_head.predict(tunable.encode(examples.texts))
    untuned = head.recalibrate(head.predict_logits(vectors), examples.labels).predict(vectors)
    tuned_error, untuned_error = (
        ((rows[:, 1] - examples.labels) ** 2).mean() for rows in (expected, untuned)
    )
    assert tuned_error < 0.5 * untuned_error

    weights = tunable.copy_weights()
    assert tunable.lora_rank == expected_rank
    assert {"lora_" in name for name in weights} == {expected_rank is not None}
    TextModel(tuned_head, False, lora_rank=tunable.lora_rank, embedder_weights=weights).save(tmp_path)
    assert embedder.predict(TextModel.load(tmp_path), visits, events) == pytest.approx(expected, abs=1e-4)


def test_fine_tuned_model_predicts_no_training_stay(embedder):
    config = TextConfig(fine_tune=True, epochs=1)
    model, probabilities = fit_text(
        embedder, make_short_stays(40), VisibleEvents.empty(), "mortality", config
    )
    assert model.embedder_weights
    assert np.array_equal(np.isnan(probabilities[:, 0]), IS_TRAINING[:40])


@pytest.mark.parametrize("has_training_rows", [True, False], ids=["frozen", "fine_tuned"])
def test_informative_text_model_joins_the_stack(has_training_rows):
    risks = np.where(VISITS["mortality"], 0.8, 0.2)
    rows = has_training_rows | ~IS_TRAINING
    predictions = [
        tables.build_predictions(VISITS["visit_id"], np.full((400, 2), 0.5), "mortality", "logistic"),
        tables.build_predictions(
            VISITS["visit_id"][rows], np.c_[1 - risks, risks][rows], "mortality", "text"
        ),
    ]
    stack, _ = fit_stack(VISITS, pd.concat(predictions), "mortality")
    # A member with only validation predictions has a weight of at most 1.
    assert (stack.ensemble.weights[stack.members.index("text")] > 1) == has_training_rows


def test_question_states_the_outcome_or_the_custom_text():
    question, answers = build_question("readmission", "readmission within 30 days", 24.0)
    assert "24 hours after admission" in question
    assert "readmission within 30 days?" in question
    assert answers == ["Yes", "No"]
    question, answers = build_question("los", "length of stay", "discharge", "How long?")
    assert question.startswith("How long?\nA. under 2 days\n")
    assert answers == list("ABCD")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (["text"], "text_models: must be a mapping"),
        ({"txt": {}}, "'txt' is not allowed; choose from text, llm_score"),
        ({"text": False}, "text_models.text"),
        ({"text": {"finetune": True}}, "unknown key 'finetune'"),
        ({"llm_score": {"questions": {"sepsis": "Is it sepsis?"}}}, "'sepsis' is not in tasks"),
    ],
)
def test_invalid_parameters_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        support.make_params({"text_models": value})


def test_each_model_depends_only_on_its_own_settings():
    def find_changed_models(overrides):
        before, after = (
            support.make_params({"text_models": {"text": None, "llm_score": {}}} | values).model_dump(
                mode="json"
            )
            for values in ({}, overrides)
        )
        files = {"llm": [], "embed": []}
        return [
            name
            for name in ("text", "llm_score")
            if select_dependencies(name, before, files) != select_dependencies(name, after, files)
        ]

    assert find_changed_models({"llm.max_tokens": 9, "llm.temperature": 0.5, "seeds": [3]}) == []
    assert find_changed_models({"llm.model": "other"}) == ["llm_score"]
    assert find_changed_models({"embed.instruction": "query: "}) == ["text"]
    assert find_changed_models({"tasks": ["los"]}) == ["text", "llm_score"]


@pytest.mark.parametrize(
    ("value", "expected"), [("absent", []), ({}, []), ({"text": None}, ["text_model@text"])]
)
def test_dvc_runs_a_stage_only_for_a_listed_model(tmp_path, value, expected):
    values = support.load_param_values({"text_models": value})
    if value == "absent":
        del values["text_models"]
    pipeline = yaml.safe_load((support.ROOT / "dvc.yaml").read_text())
    pipeline = {"vars": pipeline["vars"], "stages": {"text_model": pipeline["stages"]["text_model"]}}
    for name, content in (("params.yaml", values), ("dvc.yaml", pipeline)):
        (tmp_path / name).write_text(yaml.safe_dump(content))
    with Repo(str(tmp_path), uninitialized=True) as repository:
        assert [stage.name for stage in repository.index.stages] == expected
