import json
from pathlib import Path
from typing import Any

import click

from intellicare.cli.study import create_run_name, find_study_root, run_python
from intellicare.errors import InputError

# Parameters with these prefixes describe the machine, so an experiment does not reset them.
_MACHINE_PARAMETER_PREFIXES = ("compute.", "check.", "llm.backend")
# The user chooses the keys of these parameters, so each is replaced as a whole.
_MAPPING_KEYS = ("data.columns", "data.labels", "task_definitions", "text_models")


def read_preset(directory: Path, name: str) -> dict[str, Any]:
    """Return `<directory>/<name>.yaml`, with its `params` merged over those of the preset it `extends`."""
    from intellicare.yaml_loader import read_yaml_mapping

    preset = read_yaml_mapping(directory / f"{name}.yaml")
    inherited_params = read_preset(directory, preset["extends"])["params"] if "extends" in preset else {}
    return preset | {"params": inherited_params | preset["params"]}


def _flatten_params(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flattened: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict) and prefix + key not in _MAPPING_KEYS
        flattened |= _flatten_params(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return flattened


def _format_override_value(value: Any) -> str:
    """Return `value` in Hydra's override grammar, which has unquoted keys and decodes no JSON escapes."""
    from hydra.core.override_parser.types import Quote, QuotedString

    if isinstance(value, str):
        return QuotedString(value, Quote.double).with_quotes()
    if isinstance(value, list):
        return "[" + ",".join(map(_format_override_value, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_format_override_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def _build_overrides(target_values: dict[str, Any], current_values: dict[str, Any]) -> list[str]:
    """Return the DVC `-S` values that change `current_values` to `target_values`, and print each change."""
    overrides = []
    for key, value in target_values.items():
        if value != current_values.get(key):
            new_json, old_json = (
                json.dumps(item, ensure_ascii=False, default=str) for item in (value, current_values.get(key))
            )
            click.echo(f"{key}: {old_json} -> {new_json}")
            if isinstance(value, dict):  # `key=value` would merge the old and new mappings
                overrides += [f"~{key}"] if key in current_values else []
                overrides.append(f"+{key}={_format_override_value(value)}")
            else:
                # `++` also sets a key that params.yaml omits.
                prefix = "" if key in current_values else "++"
                overrides.append(f"{prefix}{key}={_format_override_value(value)}")
    return overrides


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False)
@click.argument("dvc_options", metavar="[DVC OPTIONS]", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--data", "data_path", type=click.Path(exists=True), help="The raw data, in its published format."
)
@click.option(
    "--name",
    "run_name",
    help="The name of the DVC experiment, and the prefix of those of its training sizes. Repeat a name to "
    "continue an interrupted run.  [default: NAME-YYYYMMDD-HHMMSS]",
)
def experiment(
    name: str | None, dvc_options: tuple[str, ...], data_path: str | None, run_name: str | None
) -> None:
    """Run a named experiment, or list them.

    It starts from the default parameters, regardless of the values in params.yaml. Further options,
    such as -S llm.model=..., --temp or --queue, are passed to `dvc exp run`.
    """
    from intellicare.config_base import DEFAULTS_FILE
    from intellicare.yaml_loader import read_yaml_mapping

    root = find_study_root()
    directory = root / "experiments"
    preset_names = sorted(file.stem for file in directory.glob("*.yaml"))
    if name is None:
        for preset_name in preset_names:
            click.echo(f"{preset_name:<22}{read_preset(directory, preset_name)['description']}")
        return
    if name not in preset_names:
        raise InputError(f"there is no experiment {name!r}; choose from {', '.join(preset_names)}")
    preset = read_preset(directory, name)
    target_values = {
        key: value
        for key, value in _flatten_params(read_yaml_mapping(DEFAULTS_FILE)).items()
        if not key.startswith(_MACHINE_PARAMETER_PREFIXES)
    }
    target_values |= preset["params"]
    if data_path and "convert" in preset:
        script, *options = preset["convert"]
        target_values["data.path"] = f"data/{name}.csv"
        converted_file = root / target_values["data.path"]
        if converted_file.exists() and converted_file.samefile(data_path):
            raise InputError(
                f"--data: the converted table would overwrite {data_path}; rename or move that file"
            )
        (root / "data").mkdir(mode=0o700, exist_ok=True)
        run_python(script, str(Path(data_path).resolve()), target_values["data.path"], *options)
    elif data_path:
        # Not resolved if possible, because the path is written to params.yaml, which git tracks.
        target_values["data.path"] = data_path if Path.cwd() == root else str(Path(data_path).resolve())
    elif target_values["data.source"] != "synthetic" and not target_values["data.path"]:
        raise InputError(f"{name} needs --data: {preset.get('data', 'the file or directory to read')}")
    set_param_options = [
        f"--set-param={override}"
        for override in _build_overrides(
            target_values, _flatten_params(read_yaml_mapping(root / "params.yaml"))
        )
    ]
    run_name, options = run_name or create_run_name(name), [*set_param_options, *dvc_options]
    if "training_sizes" in preset:
        from intellicare.cli.sweep import run_size_sweep
        from intellicare.study_key import TRAINING_SIZE_FILE

        run_size_sweep(run_name, preset["training_sizes"], options)
        options.append(f"--copy-paths={TRAINING_SIZE_FILE}")  # with --temp, DVC omits untracked files
    run_python("-m", "dvc", "exp", "run", f"--name={run_name}", *options)
