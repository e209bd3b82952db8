"""The root model of params.yaml, which assembles the sections and checks the constraints between them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    Field,
    ValidationError,
)

from intellicare.baselines.config import BaselinesConfig
from intellicare.cohorts.config import CohortsConfig, TaskName
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import (
    DEFAULTS_FILE,
    ConfigSection,
    Distinct,
    Seed,
    build_input_error,
    format_error,
    get_error_key,
    merge_defaults,
    read_defaults,
    require_choice,
    resolve_paths,
)
from intellicare.ehr.config import DataConfig, SplitConfig, TaskDefinitions
from intellicare.ehr.filter_syntax import parse_filter
from intellicare.errors import InputError
from intellicare.evaluation.check_config import CheckConfig
from intellicare.evaluation.config import EvaluationConfig
from intellicare.features.config import FeaturesConfig
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig
from intellicare.models.encoder_config import Encoder
from intellicare.models.fusion_config import FusionConfig
from intellicare.models.graph_config import GraphConfig
from intellicare.registry.encoders import ENCODERS
from intellicare.registry.tasks import TASKS
from intellicare.text_models.config import TextModelsConfig
from intellicare.variants import PromptName, VariantPlan
from intellicare.yaml_loader import read_yaml_mapping

__all__ = ["Encoder", "Params", "load_params", "parse_params"]


class Params(ConfigSection):
    data: DataConfig
    split: SplitConfig
    tasks: Annotated[list[TaskName], Field(min_length=1), Distinct]
    task_definitions: TaskDefinitions
    encoders: Annotated[list[Annotated[str, require_choice(ENCODERS)]], Distinct]
    seeds: Annotated[list[Seed], Field(min_length=1), Distinct]
    prompts: Annotated[list[PromptName], Distinct]
    features: FeaturesConfig
    cohorts: CohortsConfig
    baselines: BaselinesConfig
    text_models: TextModelsConfig
    llm: LlmConfig
    embed: EmbedConfig
    graph: GraphConfig
    encoder: Encoder
    fusion: FusionConfig
    evaluation: EvaluationConfig
    check: CheckConfig
    compute: ComputeConfig

    @property
    def variant_plan(self) -> VariantPlan:
        return VariantPlan(self.fusion.variants, self.encoders, self.prompts, self.llm.samples)

    @property
    def variants(self) -> list[str]:
        """The fusion variants that this run trains."""
        return self.variant_plan.variants


def _flatten_keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _find_outcome_inputs(valid_values: Mapping[str, Any]) -> Iterator[str]:
    """Yield an error for an invalid data.filter, and for each task that it or data.features reads."""
    columns = {"data.features": [name.partition(":")[0] for name in valid_values.get("data.features", ())]}
    if (condition := valid_values.get("data.filter")) is not None:
        try:
            columns["data.filter"] = parse_filter(condition).list_columns()
        except InputError as error:
            yield str(error)
    for key, names in columns.items():
        for name in names:
            if "_".join(name.lower().split()) in valid_values.get("tasks", ()):
                yield f"{key}: {name!r} is in tasks, so it is unknown at the prediction time; remove it"


def _find_conflicts(valid_values: Mapping[str, Any]) -> Iterator[str]:
    """Yield each violated cross-section constraint whose dotted keys are all in `valid_values`."""
    yield from _find_outcome_inputs(valid_values)
    if valid_values.get("data.source", "table") not in ("table", "meds"):
        defined_tasks = [key.split(".")[1] for key in valid_values if key.startswith("task_definitions.")]
        task_names = list(dict.fromkeys([*TASKS, *defined_tasks]))
        for key in ("tasks", "cohorts.outcomes"):
            for name in valid_values.get(key, ()):
                if name not in task_names:
                    yield f"{key}: {name!r} is not allowed; choose from {', '.join(task_names)}"
    for key in valid_values if "tasks" in valid_values else ():
        task = key.removeprefix("text_models.llm_score.questions.")
        if task != key and task not in valid_values["tasks"]:
            yield f"text_models.llm_score.questions: {task!r} is not in tasks"
    if (sample_count := valid_values.get("llm.samples")) is not None:
        if "prompts" in valid_values:
            yield from VariantPlan(
                [str(name).removeprefix("+") for name in valid_values.get("fusion.variants", ())],
                valid_values.get("encoders", list(ENCODERS)),
                valid_values["prompts"],
                sample_count,
            ).find_conflicts()
        if 0 < sample_count < (valid_values.get("fusion.analyses") or 0):
            yield f"fusion.analyses cannot exceed llm.samples ({sample_count})"
    if "encoders" in valid_values and valid_values.get("evaluation.comparison.encoder") not in (
        None,
        *valid_values["encoders"],
    ):
        yield f"evaluation.comparison.encoder must be null or one of {valid_values['encoders']}"


def parse_params(values: Mapping[str, Any]) -> Params:
    """Validate the content of params.yaml. One InputError lists every invalid key and every conflict."""
    values, errors = merge_defaults(Params, read_defaults(DEFAULTS_FILE), values), []
    try:
        params = Params.model_validate(values)
    except ValidationError as error:
        errors = error.errors()
    invalid_keys = set(map(get_error_key, errors))
    valid_values = {key: value for key, value in _flatten_keys(values) if key not in invalid_keys}
    if messages := [*map(format_error, errors), *_find_conflicts(valid_values)]:
        raise build_input_error("params.yaml", messages)
    return params


def load_params(params_file: Path, root: Path) -> Params:
    return resolve_paths(parse_params(read_yaml_mapping(params_file)), root)
