"""The demo's parameters stay apart from the defaults."""

import subprocess

import pytest
import support
import yaml

from intellicare.cli.experiment import read_preset
from intellicare.demo_params import describe_demo_params
from intellicare.prompts.template_file import load_template

DEMO_OVERRIDES = read_preset(support.ROOT / "experiments", "demo")["params"]
REAL_DATA = {"data.source": "mimic4", "data.path": "data/mimic4"}


def test_the_committed_parameters_are_the_demo():
    committed_text = subprocess.check_output(["git", "show", "HEAD:./params.yaml"], cwd=support.ROOT)
    assert yaml.safe_load(committed_text) == support.load_param_values(DEMO_OVERRIDES)


def test_warning_lists_each_remaining_demo_value_with_its_default():
    params = support.make_params(DEMO_OVERRIDES | REAL_DATA | {"seeds": [1, 2]})
    warning = describe_demo_params(params, support.ROOT)
    assert 'prompts: ["brief"] (default ["full"])' in warning
    assert "llm.samples: 2 (default 4)" in warning
    assert "seeds" not in warning and "synthetic_stays" not in warning


@pytest.mark.parametrize("file", sorted((support.ROOT / "experiments").glob("*.yaml")), ids=lambda f: f.stem)
def test_only_a_reduced_synthetic_experiment_has_a_warning(file):
    params = support.make_params(REAL_DATA | read_preset(file.parent, file.stem)["params"])
    assert (describe_demo_params(params, support.ROOT) is not None) == (file.stem in ("demo", "gate"))


def test_study_without_the_demo_experiment_has_no_warning(tmp_path):
    assert describe_demo_params(support.make_params(DEMO_OVERRIDES | REAL_DATA), tmp_path) is None


@pytest.mark.parametrize(
    ("conditions", "cohort", "expected_ending"),
    [
        (["A", "B", "C"], {"readmission": 0.37}, "A; B.\nReadmission rate of similar patients: 40%."),
        ([], {"readmission": None}, "Diagnoses: none."),
        (["A"], {}, "Diagnoses: A."),
    ],
)
def test_brief_prompt_omits_an_unknown_rate(conditions, cohort, expected_ending):
    prompt = load_template("brief", support.ROOT).render({"conditions": conditions, "cohorts": [cohort]})
    assert prompt.startswith("Assess") and prompt.endswith(expected_ending)
