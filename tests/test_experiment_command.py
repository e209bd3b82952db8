"""The options that `intellicare experiment` passes to DVC."""

import importlib
import random
import shutil

import pytest
import support
from click.testing import CliRunner
from dvc.utils.cli_parse import to_path_overrides
from dvc.utils.hydra import apply_overrides, to_hydra_overrides

from intellicare.cli import main
from intellicare.config_base import DEFAULTS_FILE
from intellicare.yaml_loader import read_yaml_mapping

experiment_module = importlib.import_module("intellicare.cli.experiment")
sweep_module = importlib.import_module("intellicare.cli.sweep")
EXPERIMENTS = support.ROOT / "experiments"


@pytest.fixture
def run_experiment(tmp_path, monkeypatch):
    """Return a function that runs the command in a study, and returns its sweeps and its last DVC command."""
    shutil.copytree(EXPERIMENTS, tmp_path / "experiments")
    shutil.copyfile(DEFAULTS_FILE, tmp_path / "params.yaml")
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "input").touch()
    monkeypatch.chdir(tmp_path)
    commands, sweeps = [], []
    monkeypatch.setattr(experiment_module, "run_python", lambda *arguments: commands.append(arguments))
    monkeypatch.setattr(
        sweep_module, "run_size_sweep", lambda prefix, _, options: sweeps.append((prefix, list(options)))
    )

    def run(*arguments):
        result = CliRunner().invoke(main, ["experiment", *arguments, "--data=input"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return sweeps, commands[-1]

    return run


@pytest.mark.parametrize("name", sorted(file.stem for file in EXPERIMENTS.glob("*.yaml")))
def test_dvc_writes_the_values_of_the_preset(run_experiment, tmp_path, name):
    _, command = run_experiment(name)
    overrides = [option.partition("=")[2] for option in command if option.startswith("--set-param=")]
    apply_overrides("params.yaml", to_path_overrides(overrides)["params.yaml"])
    preset = experiment_module.read_preset(EXPERIMENTS, name)
    data_path = f"data/{name}.csv" if "convert" in preset else "input"
    expected = support.load_param_values(preset["params"] | {"data.path": data_path})
    assert read_yaml_mapping(tmp_path / "params.yaml") == expected


def test_any_string_survives_the_override_parser():
    rng = random.Random(0)
    for _ in range(50):
        text = "".join(rng.choices("\n\t\\\"' ,:=[]{}nµ", k=rng.randrange(8)))
        for value in (text, [text, None], {"question": text}):
            [override] = to_hydra_overrides([f"key={experiment_module._format_override_value(value)}"])
            assert override.value() == value


def test_name_is_the_prefix_of_the_sizes_and_the_last_run_gets_their_results(run_experiment):
    [(prefix, options)], command = run_experiment("training-size", "--name", "trial", "--temp")
    assert prefix == "trial"
    assert not [option for option in options if option.startswith("--name")]
    assert {"--name=trial", "--temp", "--copy-paths=training-size.json"} <= set(command)


def test_short_name_option_is_rejected_before_the_first_size():
    result = CliRunner().invoke(main, ["sweep", "-n", "trial"])
    assert result.exit_code == 1 and "use --name" in result.output


@pytest.mark.parametrize("source_file", [DEFAULTS_FILE, support.ROOT / "params.yaml"])
@pytest.mark.parametrize("key", experiment_module._MAPPING_KEYS)
def test_params_file_stays_valid_when_a_mapping_is_emptied(tmp_path, source_file, key):
    """DVC writes invalid YAML for an emptied mapping whose line has a comment."""
    params_file = shutil.copyfile(source_file, tmp_path / "params.yaml")
    apply_overrides(params_file, [f"+{key}.name=value"])
    apply_overrides(params_file, [f"~{key}.name"])
    assert read_yaml_mapping(params_file) == read_yaml_mapping(source_file)
