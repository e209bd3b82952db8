"""Calibration and every benchmark on the open data, with an oracle model that returns the labels."""

import json

import pytest
import record_support
import support

from intellicare.records.confidence import classifier
from intellicare.records.evaluation import acceptance, benchmarks
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.extraction import labels
from intellicare.records.training.calibration import fit_confidence_model
from intellicare.records.training.proposals import ExtractionSystem

pytestmark = pytest.mark.slow

DEFAULT_ANSWERS = {"header": {"type": "other"}, "section": "other", "link": 1, "attributes": {}, "choice": 2}


def build_oracle_run(directory, split):
    changes = {"corpora.path": str(support.require_open_data("records")), "corpora.generated_notes": 40}
    changes |= {"evaluation.limit": 30, "evaluation.untuned_limit": 2, "evaluation.histories": 1}
    run, answers = (
        EvaluationRun(
            record_support.create_settings(directory, changes | {"evaluation.split": split}), directory
        ),
        {},
    )
    for name in ("ncbi_disease", "bc5cdr", "maccrobat", "mts_dialog", "pubmedqa", "notes"):
        documents, examples = run.load_held_out_split(name)
        for example in (
            *examples,
            *(example for document in documents for example in labels.build_span_examples(document)),
        ):
            answers[str(example.question)] = example.answer
    oracle = record_support.ScriptedModel(
        lambda request: answers.get(str(request), DEFAULT_ANSWERS.get(request.task, []))
    )
    run.tuned = ExtractionSystem(oracle, run.settings)
    run.untuned = ExtractionSystem(
        record_support.ScriptedModel(lambda request: DEFAULT_ANSWERS.get(request.task, [])), run.settings
    )
    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build_oracle_run(tmp_path_factory.mktemp("model"), "valid")


def test_oracle_outscores_baselines(run):
    names = [name for name in benchmarks.BENCHMARKS if not name.startswith("accepted")]
    scores = json.loads(json.dumps({name: benchmarks.BENCHMARKS[name](run) for name in names}))
    assert {name for name in names if not scores[name]} == {name for name in names if "own" in name} | {
        "medmcqa",
        "negex",  # it scores only a tagger
    }
    for name in ("mentions_ncbi_disease", "mentions_bc5cdr", "mentions_maccrobat", "attributes_maccrobat"):
        result = scores[name]
        assert (
            result["tuned"]["f1"] > 0.9 > 0.85 > result["dictionary"]["f1"]
            and not result["subset"]["untuned"]["f1"]
        )
    for name in ("sections_mts_dialog", "pubmedqa"):
        assert scores[name]["tuned"]["accuracy"] > 0.9 > scores[name]["majority"]["accuracy"]
    for name in ("links_bc5cdr", "links_ccda"):
        emitted = scores[name]["tuned"]["emitted"]
        assert emitted["exist"] == emitted["n"] > 10


def test_threshold_is_fitted_on_validation_split_only(run):
    confidence_model = fit_confidence_model(run.tuned, run, 1)
    assert confidence_model.classifiers["mentions"].resolve_source(None) == "maccrobat"
    classifier.write_uncertainty_model(confidence_model, run.model_directory)
    test_split_run = build_oracle_run(run.model_directory, "test")
    with pytest.raises(ValueError, match="validation split only"):
        fit_confidence_model(test_split_run.tuned, test_split_run, 1)
    scores = acceptance.evaluate_acceptance(test_split_run, "bc5cdr")
    assert scores["accepted"] > 0.5 and scores["precision"] > scores["lower_bound"] > 0.9
    assert scores["curve"][0]["reviewed"] == 0 and scores["curve"][-1]["reviewed"] > 0.9
