"""Static checks of the code dependencies that scripts/stage_deps.py derives. No stage runs."""

import runpy

import pytest
import support
import yaml

SCRIPT = runpy.run_path(str(support.ROOT / "scripts" / "stage_deps.py"))
PACKAGE = support.ROOT / "src" / "intellicare"
PREDICTION, RECORDS = SCRIPT["PIPELINES"]
# `sources` validates every section; `report` and `bundle` record them.
FULL_CONFIG_STAGES = {"sources", "report", "bundle"}
TRAINING_STAGES = {
    PREDICTION: {"preprocess", "cohorts", "titles", "baselines", "prompt", "generate", "embed", "graph"}
    | {"text_model", "train", "fuse", "stack"},
    RECORDS: {"lessons", "tune", "windows", "tagger", "calibrate"},
}


@pytest.fixture(scope="module")
def dependencies():
    """Map each pipeline directory to {stage name: absolute dependency paths}."""
    return {
        pipeline: {
            name: {(pipeline / path).resolve() for path in stage["deps"]}
            for name, stage in yaml.safe_load(SCRIPT["render_dvc_yaml"](pipeline))["stages"].items()
        }
        for pipeline in (PREDICTION, RECORDS)
    }


def find_dependent_stages(stage_dependencies, relative_path):
    """Return the stages that depend on the path, on a parent directory of it, or on a file inside it."""
    path = (PACKAGE / relative_path).resolve()
    assert path.exists(), relative_path
    return {
        name
        for name, paths in stage_dependencies.items()
        if any(path.is_relative_to(dependency) or dependency.is_relative_to(path) for dependency in paths)
    }


@pytest.mark.parametrize("pipeline", [PREDICTION, RECORDS], ids=["prediction", "records"])
@pytest.mark.parametrize("path", ["records/export/timeline", "records/review/sheet.py", "report"])
def test_presentation_code_invalidates_no_training_or_calibration_stage(dependencies, pipeline, path):
    assert TRAINING_STAGES[pipeline] <= dependencies[pipeline].keys()
    assert not find_dependent_stages(dependencies[pipeline], path) & TRAINING_STAGES[pipeline]


@pytest.mark.parametrize(
    ("path", "expected_stages"),
    [
        ("config.py", set()),
        ("ehr/config.py", {"preprocess"}),
        ("cohorts/config.py", {"cohorts"}),
        ("llm/config.py", {"text_model", "prompt", "generate", "graph"}),
        ("text_models/config.py", {"text_model"}),
        ("llm/embed_config.py", {"text_model", "titles", "embed", "graph"}),
        ("models/graph_config.py", {"graph"}),
        ("models/config.py", {"train", "fuse"}),
        ("models/encoder_config.py", {"train"}),
        ("models/fusion_config.py", {"fuse"}),
        ("evaluation/config.py", {"evaluate"}),
        ("evaluation/check_config.py", set()),
        ("compute_config.py", {"text_model", "titles", "generate", "embed", "graph", "train", "fuse"}),
        ("registry/sources.py", {"preprocess"}),
        ("registry/encoders.py", {"train", "evaluate"}),
        ("registry/backends.py", {"text_model", "prompt", "generate", "graph"}),
    ],
)
def test_config_section_or_registry_invalidates_only_its_readers(dependencies, path, expected_stages):
    assert find_dependent_stages(dependencies[PREDICTION], path) == expected_stages | FULL_CONFIG_STAGES


@pytest.mark.parametrize(
    "path", ["config.py", "ehr", "features", "cohorts", "models", "evaluation", "registry/encoders.py"]
)
def test_prediction_code_invalidates_no_records_stage(dependencies, path):
    assert not find_dependent_stages(dependencies[RECORDS], path)


def test_every_packaged_data_file_is_a_dependency(dependencies):
    data_files = [
        path.relative_to(PACKAGE)
        for path in PACKAGE.rglob("[!.]*.*")
        if path.suffix not in (".py", ".pyc")
        and path.name != "defaults.yaml"
        and not path.is_relative_to(PACKAGE / "records" / "app")  # no stage runs the review application
    ]
    assert data_files
    for path in data_files:
        assert any(find_dependent_stages(stages, path) for stages in dependencies.values()), path


def test_vocabulary_files_invalidate_the_stages_that_import_their_reader(dependencies):
    expected_stages = find_dependent_stages(dependencies[RECORDS], "terminology/vocabulary/synonyms.py")
    assert "records" in expected_stages
    assert (
        find_dependent_stages(dependencies[RECORDS], "terminology/vocabulary/brands.txt") == expected_stages
    )


def test_no_dependency_outside_a_pipeline_can_contain_bytecode(dependencies):
    """.dvcignore applies only below its own directory, so an import would change such a directory's hash."""
    external_directories = {
        path
        for pipeline, stages in dependencies.items()
        for paths in stages.values()
        for path in paths
        if path.is_dir() and not path.is_relative_to(pipeline)
    }
    assert external_directories
    assert [path for path in external_directories if any(path.rglob("*.py"))] == []
