"""At discharge, events reveal `los`: no input of its models may contain them."""

import re

import pytest
import support
import timed_study

from intellicare.errors import InputError
from intellicare.features.matrix import read_features
from intellicare.features.task_inputs import check_shared_input, open_task_events, select_task_features
from intellicare.prompts.template_file import PromptTemplate, reads_events

OVERRIDES = timed_study.OVERRIDES | {"data.prediction_time": "discharge", "tasks": ["los"]}


def prepare_study(root, overrides):
    for table, name in zip(timed_study.make_tables(60, 0), ("stays.csv", "events.csv"), strict=True):
        table.to_csv(root / name, index=False)
    timed_study.run_stages(root, overrides, [["preprocess"], ["features"]])
    return root


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return prepare_study(tmp_path_factory.mktemp("discharge"), OVERRIDES)


def test_only_los_loses_its_events_at_discharge(study):
    directory = study / "artifacts/events"
    features = read_features(study / "artifacts/features/features.parquet")
    is_event = (features.columns["kind"] != "predictor").to_numpy()
    assert open_task_events(directory, "los").is_empty
    assert not select_task_features(features, directory, "los").values[:, is_event].any()
    assert not open_task_events(directory, "readmission").is_empty
    assert select_task_features(features, directory, "readmission").values[:, is_event].any()
    check_shared_input("a prompt", directory, ["readmission", "hospital_mortality"])


def test_los_keeps_its_events_at_24_hours(tmp_path):
    directory = prepare_study(tmp_path, OVERRIDES | {"data.prediction_time": 24}) / "artifacts/events"
    assert not open_task_events(directory, "los").is_empty
    check_shared_input("a prompt", directory, ["los"])


@pytest.mark.parametrize("prompt", ["longitudinal", "own"])
def test_prompt_with_events_is_rejected(study, prompt):
    (study / "prompts").mkdir(exist_ok=True)
    (study / "prompts/own.jinja").write_text("{{ measurements | length }} tests")
    overrides = OVERRIDES | {"prompts": [prompt], "tasks": ["readmission", "los"]}
    with pytest.raises(InputError, match=f"reveal los.* the prompt {prompt}; set data.prediction_time"):
        timed_study.run_stages(study, overrides, [["prompt", prompt]])


def test_cohorts_from_events_are_rejected(study):
    with pytest.raises(InputError, match=r"the cohorts.*set data\.prediction_time"):
        timed_study.run_stages(study, OVERRIDES, [["cohorts"], ["baselines", "los"]])


@pytest.mark.parametrize(
    ("source", "expected"),
    [("{{ timeline }}", True), ("{{ earlier_visits }}", True), ("{{ record }} {{ predictors }}", False)],
)
def test_template_reads_events_through_its_variables(source, expected):
    assert reads_events("own", PromptTemplate(source, "own.jinja")) == expected


def test_every_stage_that_reads_events_applies_the_rule():
    # `baselines` applies the rule to the outputs of `features` and `cohorts`, and `evaluate` fits no model.
    exempt_stages = {"features", "cohorts", "evaluate"}
    sources = {file.stem: file.read_text() for file in (support.ROOT / "stages").glob("*.py")}
    readers = {name for name, text in sources.items() if re.search("VisibleEvents|read_features", text)}
    assert {name for name in readers if "features.task_inputs" not in sources[name]} == exempt_stages
