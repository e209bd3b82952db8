"""Validate the parameters, fingerprint the input files, and delete artifacts that are no longer listed."""

from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import common
from stale_artifacts import remove_unlisted_artifacts

from intellicare.config import Params, load_params
from intellicare.demo_params import describe_demo_params
from intellicare.ehr.locate import list_input_files
from intellicare.errors import InputError
from intellicare.io.files import write_json
from intellicare.io.fingerprint import compute_fingerprints, list_model_files
from intellicare.io.permissions import remove_stale_pipeline_files
from intellicare.prompts.template_file import load_template, reads_events
from intellicare.study_key import compute_study_key, read_cross_validation, read_size_sweep
from intellicare.text_models.dependencies import select_dependencies

# DVC rejects a key in a stage's `params` that params.yaml omits, so stages depend on these keys as files.
OPTIONAL_KEYS = (
    "baselines",
    "baselines.models",
    "embed.instruction",
    "evaluation.comparators",
    "evaluation.subgroups",
    "features",
    "task_definitions",
    "text_models",
)


def write_optional_params(values: dict[str, Any]) -> None:
    for key in OPTIONAL_KEYS:
        write_json(reduce(getitem, key.split("."), values), common.ARTIFACTS / "params" / f"{key}.json")


def write_prompt_dependencies(params: Params) -> None:
    """Write each prompt's template and usage, so that a change to one reruns only that prompt's stages."""
    for name in params.prompts:
        template, usage = load_template(name, Path()), params.variant_plan.get_usage(name)
        tasks = sorted(params.tasks) if reads_events(name, template) else []  # events may reveal a label
        dependencies = {"source": template and template.source, "tasks": tasks}
        write_json(dependencies, common.ARTIFACTS / "sources" / "templates" / f"{name}.json")
        write_json(usage._asdict(), common.ARTIFACTS / "sources" / "usage" / f"{name}.json")
        if not any(usage):
            print(f"No trained fusion variant reads the prompt {name}, so it is neither sent nor embedded.")


def main(params: Params) -> None:
    triples_file = params.graph.triples
    if triples_file and not triples_file.is_file():
        raise InputError(f"graph.triples: {triples_file} is not a file")
    input_files = {
        "data": list_input_files(params.data),
        "graph": [triples_file] if triples_file else [],
        "llm": list_model_files(params.llm.model),
        "embed": list_model_files(params.embed.model),
    }
    remove_stale_pipeline_files(common.WORKSPACE)
    digests = {}
    for name, files in input_files.items():
        digests[name] = compute_fingerprints(files, params.compute.store.parent / "fingerprints")
        write_json(digests[name], common.ARTIFACTS / "sources" / f"{name}.json")
    values = params.model_dump(mode="json")
    for name in params.text_models:
        dependencies = select_dependencies(name, values, digests)
        write_json(dependencies, common.ARTIFACTS / "sources" / "text_models" / f"{name}.json")
    write_optional_params(values)
    write_prompt_dependencies(params)
    remove_unlisted_artifacts(params)
    study_key = compute_study_key(Path())
    write_json(study_key, common.ARTIFACTS / "study-key.json")
    write_json(read_cross_validation(Path(), study_key), common.ARTIFACTS / "cross-validation.json")
    sweep_key = compute_study_key(Path(), for_size_sweep=True)
    write_json(sweep_key, common.ARTIFACTS / "training-size-key.json")
    write_json(read_size_sweep(Path(), sweep_key), common.ARTIFACTS / "training-size.json")
    if params.data.source == "synthetic":
        print("This is a smoke run on synthetic data: its metrics say nothing about real patients.")
    elif message := describe_demo_params(params, Path()):
        print(message)


if __name__ == "__main__":
    common.run_stage(main, load_params)
