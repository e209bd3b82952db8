"""Write a model directory from a study's artifacts."""

import shutil
from itertools import chain, product
from pathlib import Path

import pyarrow.parquet as pq

from intellicare import tables
from intellicare.config import Params
from intellicare.ehr.sources.table.predictors import pin_feature_types
from intellicare.features.cutoff import VisibleEvents
from intellicare.io.files import write_json
from intellicare.prompts.template_file import TEMPLATE_DIRECTORY, locate_template
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.overlap import write_stay_digests
from intellicare.scoring.profiling import build_profile
from intellicare.scoring.training_codes import collect_training_codes
from intellicare.terminology.code_map_files import list_code_map_files
from intellicare.terminology.code_maps import CodeMaps
from intellicare.variants import BASELINES, CODES_BASELINE, PROMPTS


def _copy_models(bundle: Bundle, artifacts: Path) -> None:
    manifest = bundle.manifest
    shutil.copytree(artifacts / "cohorts" / "model", bundle.cohorts_directory)
    shutil.copytree(artifacts / "features" / "model", bundle.features_directory)
    for task in manifest.tasks:
        shutil.copytree(artifacts / "stack" / task / "model", bundle.get_model_directory(task, "stack"))
        for name in manifest.baselines:
            shutil.copytree(
                artifacts / "baselines" / task / "models" / name, bundle.get_model_directory(task, name)
            )
        for name in manifest.text_models:
            shutil.copytree(
                artifacts / "text_models" / name / task / "model", bundle.get_model_directory(task, name)
            )
        for encoder, seed in product(manifest.encoders, manifest.seeds):
            member_name = f"{encoder}-{task}-{seed}"
            shutil.copytree(
                artifacts / "encoders" / member_name / "model",
                bundle.get_model_directory(task, encoder, seed),
            )
            for variant in manifest.variants:
                shutil.copytree(
                    artifacts / "fusion" / member_name / "heads" / variant,
                    bundle.get_model_directory(task, f"{encoder}+{variant}", seed),
                )


def _copy_files(files: list[Path], directory: Path) -> None:
    for file in files:
        directory.mkdir(exist_ok=True)
        shutil.copyfile(file, directory / file.name)


def assemble_bundle(params: Params, artifacts: Path, chance_level_models: dict[str, list[str]]) -> None:
    """Write `artifacts`/model. `chance_level_models` lists, by task, the models no better than chance."""
    schema = pq.read_schema(artifacts / "visits.parquet")
    label_names = tables.list_label_columns(schema.names)
    visits = tables.read_table(
        artifacts / "visits.parquet", [name for name in schema.names if name not in label_names]
    )
    training_visits = visits[visits["split"] == "train"]
    events, maps = VisibleEvents.open(artifacts / "events"), CodeMaps.load(params.data.code_maps)
    profile = build_profile(training_visits, events, params, maps)
    # A visit table must supply every source's predictors as columns, with the types of training.
    features = [name.removeprefix(tables.FEATURE_PREFIX) for name in profile.source_predictors]
    data = pin_feature_types(params.data.model_copy(update={"features": features}), schema)
    baselines = [
        name
        for name in (*BASELINES, CODES_BASELINE)
        if all((artifacts / "baselines" / task / "models" / name).is_dir() for task in params.tasks)
    ]
    bundle = Bundle.create(artifacts / "model", params.model_copy(update={"data": data}), baselines, profile)

    _copy_models(bundle, artifacts)
    templates = [
        locate_template(name, artifacts.parent) for name in bundle.manifest.prompts if name not in PROMPTS
    ]
    _copy_files(templates, bundle.directory / TEMPLATE_DIRECTORY)
    if params.data.code_maps:
        _copy_files(list_code_map_files(params.data.code_maps), bundle.code_maps_directory)
    write_json(collect_training_codes(training_visits, maps), bundle.training_codes_file)
    if "titles" in baselines:
        titles = tables.read_table(artifacts / "titles.parquet")
        training_titles = set(
            chain.from_iterable(chain(*(training_visits[name] for name in tables.TITLE_COLUMNS)))
        )
        tables.write_table(titles[titles["title"].isin(training_titles)], tables.TITLES, bundle.titles_file)
    # The validation split is included: it selects epochs and fits the stack.
    write_stay_digests(visits[visits["split"] != "test"], events, bundle)
    bundle.finalize(chance_level_models)
