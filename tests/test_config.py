import re
import subprocess

import pytest
import support
import yaml

from intellicare import config
from intellicare.cli.experiment import read_preset
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import PartialSection, StageConfig
from intellicare.ehr.config import DataConfig
from intellicare.errors import InputError
from intellicare.records import settings

EXPERIMENTS = support.ROOT / "experiments"


@pytest.mark.parametrize(
    ("overrides", "expected_phrases"),
    [
        ({"data.source": "mimic5"}, ["data.source", "mimic5", "mimic3, mimic4"]),
        ({"data.sauce": "mimic3"}, ["data", "sauce", "code_maps"]),
        ({"data.rules": "mine"}, ["data.rules", "corrected", "paper"]),
        ({"data.source": "mimic4"}, ["data.path"]),
        ({"data.path": "somewhere"}, ["data.source", "synthetic"]),
        ({"split.test": 0.3}, ["split.test", "add up to 1"]),
        ({"encoders": ["concare", "lstm"]}, ["encoders", "lstm", "stagenet"]),
        ({"tasks": ["sepsis"]}, ["tasks", "sepsis", "readmission"]),
        ({"data.source": "table", "data.path": "t.csv", "tasks": ["a; rm"]}, ["tasks", "data.columns"]),
        ({"seeds": [1, 1]}, ["seeds", "duplicate"]),
        ({"evaluation.comparison.variant": "prompt"}, ["evaluation.comparison", "differ"]),
        ({"seeds": 1}, ["seeds", "list"]),
        ({"llm.samples": -1}, ["llm.samples", "-1"]),
        ({"llm.samples": True}, ["llm.samples", "integer"]),
        ({"llm.backend": "openai"}, ["llm.backend", "server"]),
        ({"fusion.variants": ["no_cohort"]}, ["fusion.variants", "prompts"]),
        ({"fusion.variants": ["k9"], "llm.samples": 8}, ["k9", "llm.samples"]),
        ({"fusion.analyses": 9, "llm.samples": 8}, ["fusion.analyses"]),
    ],
)
def test_error_names_invalid_parameter(overrides, expected_phrases):
    with pytest.raises(InputError) as error:
        support.make_params(overrides)
    assert all(phrase in str(error.value) for phrase in expected_phrases), error.value


def test_zero_samples_excludes_variants_that_read_analyses():
    variants = ["+intellicare", "k8", "no_cohort", "no_text", "shuffled", "prompt"]
    assert support.make_params({"llm.samples": 0, "fusion.variants": variants}).variants == [
        "no_text",
        "prompt",
    ]


def test_paths_and_model_directories_resolve_against_workspace(tmp_path):
    (tmp_path / "my model").mkdir()
    overrides = {"data.source": "table", "data.path": "my data.csv", "llm.model": "my model"}
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(overrides)))
    params = config.load_params(tmp_path / "params.yaml", tmp_path)
    assert params.data.path == tmp_path / "my data.csv"
    assert params.compute.store.is_relative_to(tmp_path)
    assert params.llm.model == str(tmp_path / "my model")
    assert params.embed.model == support.make_params().embed.model


def test_the_committed_records_parameters_are_the_defaults():
    committed_bytes = subprocess.check_output(
        ["git", "show", f"HEAD:./{settings.PIPELINE}/params.yaml"], cwd=support.ROOT
    )
    assert committed_bytes == settings.DEFAULTS.read_bytes()


@pytest.mark.parametrize("name", sorted(file.stem for file in EXPERIMENTS.glob("*.yaml")))
def test_experiment_preset_is_valid(name):
    overrides = read_preset(EXPERIMENTS, name)["params"]
    params = support.make_params(overrides | ({"data.path": "x"} if "data.source" in overrides else {}))
    assert (params == support.make_params()) == (name == "defaults")


def test_every_parameter_is_documented():
    documented_keys = set(
        re.findall(r"`([\w.]+)`", (support.ROOT / "docs/prediction/parameters.md").read_text())
    )
    for section, values in support.load_param_values().items():
        keys = [f"{section}.{key}" for key in values] if isinstance(values, dict) else [section]
        assert set(keys) <= documented_keys


@pytest.mark.parametrize(
    ("overrides", "expected_keys"),
    [
        (
            {"data.rules": "mine", "data.sauce": 1, "data.pth": 1, "tasks": ["sepsis"], "llm.top_p": 2},
            ["'sauce'", "'pth'", "data.rules", "llm.top_p", "tasks"],
        ),
        (
            {"data.source": "mimic4", "data.min_age": -1, "split.test": 0.3, "split.seed": "x"},
            ["data.path", "data.min_age", "split.test", "split.seed"],
        ),
        (
            {"evaluation.min_count": -1, "fusion.width": 0, "fusion.analyses": 9},
            ["fusion.width", "evaluation.min_count", "fusion.analyses"],
        ),
    ],
)
def test_one_error_lists_all_invalid_parameters(overrides, expected_keys):
    with pytest.raises(InputError) as error:
        support.make_params(overrides)
    heading, *lines = str(error.value).splitlines()
    assert heading == f"params.yaml: {len(expected_keys)} errors:"
    for key, line in zip(expected_keys, lines, strict=True):
        assert key in line


@pytest.mark.parametrize("value", [3, "text", [None], {"x": 1}, {1: 2}])
def test_a_value_of_any_type_is_valid_or_an_input_error_that_names_its_section(value):
    for section, defaults in support.load_param_values().items():
        nested_values = [{key: value} for key in defaults] if isinstance(defaults, dict) else []
        for section_value in (value, *nested_values):
            try:
                assert isinstance(config.parse_params({section: section_value}), config.Params)
            except InputError as error:
                assert section in str(error)


def test_absent_keys_take_their_defaults():
    assert config.parse_params({"llm": None}) == support.make_params()
    params = config.parse_params({"evaluation": {"seed": 3}, "fusion": {"graphcare": {"epochs": 2}}})
    assert params == support.make_params({"evaluation.seed": 3, "fusion.graphcare.epochs": 2})
    assert params.evaluation.min_count == 11


def test_a_stored_section_of_an_earlier_release_loads():
    stored_values = support.load_param_values({"data.min_age": 40})["data"]
    del stored_values["split_on_comma"]
    assert DataConfig.model_validate(stored_values) == support.make_params({"data.min_age": 40}).data


def test_records_parameters_merge_defaults_except_for_mappings(tmp_path):
    (tmp_path / "params.yaml").write_text("tuning: {mix: {own: {all: 2}}}")
    params, defaults = (
        settings.load_settings(file, tmp_path) for file in (tmp_path / "params.yaml", settings.DEFAULTS)
    )
    assert params.tuning.mix == {"own": {"all": 2}}
    assert (params.llm, params.tuning.warmup) == (defaults.llm, defaults.tuning.warmup)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("llm:\n  seed: 1\n  seed: 2\n", r"params\.yaml: duplicate key 'seed' on lines 2 and 3"),
        ("data:\n  end_date: 2019-02-30\n", r"params\.yaml: data\.end_date: .*2019-02-30"),
    ],
)
def test_a_yaml_error_names_the_file_and_key(tmp_path, content, message):
    (tmp_path / "params.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        config.load_params(tmp_path / "params.yaml", tmp_path)


class LlmKeys(PartialSection):
    samples: int


class ExampleStageConfig(StageConfig):
    llm: LlmKeys
    compute: ComputeConfig


def test_stage_config_loads_only_its_declared_keys(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text(yaml.safe_dump({"split": {"test": "invalid"}, "llm": {"max_tokens": 9}}))
    stage_config = ExampleStageConfig.load(file, tmp_path)
    assert stage_config.llm.model_dump() == {"samples": support.make_params().llm.samples}
    assert stage_config.compute.store == tmp_path / support.make_params().compute.store


def test_stage_config_rejects_unknown_key_in_declared_section(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text(yaml.safe_dump({"compute": {"devise": "cpu"}}))
    with pytest.raises(InputError, match="compute: unknown key 'devise'"):
        ExampleStageConfig.load(file, tmp_path)
