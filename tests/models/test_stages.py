import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import support
import torch
import yaml

from intellicare import tables
from intellicare.ehr.events import layout
from intellicare.io.files import write_json
from intellicare.io.parquet import write_parquet
from intellicare.models.encoder import TrainedEncoder
from intellicare.models.fusion import TrainedHead
from intellicare.models.graph import KnowledgeGraph
from intellicare.prompts.embeddings import AnalysisEmbeddings

pytestmark = pytest.mark.slow

VISITS = support.make_clustered_visits(100)
EMBEDDINGS = AnalysisEmbeddings(
    *(1 + torch.rand(100, *shape, generator=torch.manual_seed(0)) for shape in ([8], [4, 8], [4]))
)
RUN_NAME = "stagenet-readmission-1"


def run_stage(directory, name, *arguments, overrides=None):
    """Run the stage `name` in `directory` and return the names of the modules that it imported."""
    values = support.load_param_values(
        {"encoder.epochs": 2, "fusion.epochs": 2, "llm.samples": 4} | (overrides or {})
    )
    (directory / "params.yaml").write_text(yaml.safe_dump(values))
    command = [sys.executable, "-X", "importtime", support.ROOT / "stages" / f"{name}.py", *arguments]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def write_no_events(directory):
    events_directory = directory / "artifacts/events"
    manifest = {"format": layout.FORMAT_VERSION, "revealed_tasks": [], "is_at_discharge": True}
    write_json(manifest, events_directory / layout.MANIFEST_FILE)
    write_parquet(layout.CODES.empty_table(), events_directory / layout.CODES_FILE)
    write_parquet(layout.SAMPLES.empty_table(), events_directory / layout.SAMPLES_FILE)


def read_files(directory):
    return {file: file.read_bytes() for file in directory.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def completed_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    tables.write_table(VISITS, tables.VISITS, directory / "artifacts/visits.parquet")
    write_no_events(directory)
    EMBEDDINGS.save(directory / "artifacts/embeddings/full.safetensors")
    imports = {name: run_stage(directory, name, *RUN_NAME.split("-")) for name in ("train", "fuse")}
    return directory, imports


def test_saved_models_reproduce_the_predictions(completed_run):
    artifacts = completed_run[0] / "artifacts"
    rows = VISITS["readmission"].notna() & (VISITS["split"] != "train")
    h, logits = TrainedEncoder.load(artifacts / "encoders" / RUN_NAME / "model").encode(VISITS)
    head = TrainedHead.load(artifacts / "fusion" / RUN_NAME / "heads/intellicare")
    for stage_directory, model, expected in (
        ("encoders", "stagenet", logits.softmax(1).numpy()),
        ("fusion", "stagenet+intellicare", head.predict(h, logits, EMBEDDINGS)),
    ):
        written = tables.read_table(artifacts / stage_directory / RUN_NAME / "predictions.parquet")
        written = written[written["model"] == model]
        assert list(written["visit_id"]) == list(VISITS["visit_id"][rows])
        np.testing.assert_allclose(np.stack(written["probabilities"]), expected[rows], atol=1e-6)
    curves = tables.read_table(artifacts / "fusion" / RUN_NAME / "curves.parquet")
    assert curves["model"].value_counts().to_dict() == {
        f"stagenet+{name}": 2 for name in support.make_params().variants
    }


def test_stages_do_not_import_slow_modules(completed_run):
    for imported in completed_run[1].values():
        assert "torch" in imported
        assert not imported & {"sklearn", "scipy", "pyhealth", "transformers"}
    assert not run_stage(completed_run[0], "graph", "stagenet") & {"torch", "pandas"}
    assert read_files(completed_run[0] / "artifacts/graphs/stagenet")


def test_rerun_is_byte_identical(completed_run):
    before = read_files(completed_run[0] / "artifacts")
    for name in ("train", "fuse"):
        run_stage(completed_run[0], name, *RUN_NAME.split("-"))
    assert read_files(completed_run[0] / "artifacts") == before


def test_fuse_writes_empty_predictions_without_variants(completed_run, tmp_path):
    (tmp_path / "artifacts").mkdir()
    for name in ("visits.parquet", "encoders"):
        (tmp_path / "artifacts" / name).symlink_to(completed_run[0] / "artifacts" / name)
    imported = run_stage(
        tmp_path,
        "fuse",
        *RUN_NAME.split("-"),
        overrides={"llm.samples": 0, "fusion.variants": ["intellicare"]},
    )
    assert tables.read_table(tmp_path / "artifacts/fusion" / RUN_NAME / "predictions.parquet").empty
    assert "torch" not in imported


def test_unread_prompt_is_neither_generated_nor_embedded(tmp_path):
    prompts = VISITS[["visit_id"]].assign(prompt="text", tokens=1, shortened=False)
    tables.write_table(prompts, tables.PROMPTS, tmp_path / "artifacts/prompts/full.parquet")
    for name in ("generate", "embed"):
        assert not run_stage(tmp_path, name, "full", overrides={"encoders": []}) & {"torch", "transformers"}
    assert tables.read_table(tmp_path / "artifacts/analyses/full.parquet").empty
    embeddings = AnalysisEmbeddings.load(tmp_path / "artifacts/embeddings/full.safetensors")
    assert [tensor.shape for tensor in embeddings] == [(100, 0), (100, 0, 0), (100, 0)]


def test_generated_graph_covers_training_groups_and_is_saved_with_model(tmp_path):
    titles = ["Heart failure", "Pneumonia", "Asthma"]
    visits = VISITS[:3].assign(
        split=["train", "train", "test"],
        mortality=[0, 1, 0],
        **dict(zip(tables.GROUP_COLUMNS, ([[title] for title in titles], [[]] * 3, [[]] * 3), strict=True)),
    )
    artifacts = tmp_path / "artifacts"
    tables.write_table(visits, tables.VISITS, artifacts / "visits.parquet")
    write_no_events(tmp_path)
    groups = pd.DataFrame({"kind": "conditions", "group": titles, "title": titles})
    tables.write_table(groups, tables.GROUPS, artifacts / "groups.parquet")

    run_stage(tmp_path, "graph", "graphcare", overrides={"graph.triples_per_code": 2})
    graph = KnowledgeGraph.load(artifacts / "graphs/graphcare")
    assert graph.groups == [("conditions", "Heart failure"), ("conditions", "Pneumonia")]
    assert set(graph.triples[:, 0].tolist()) == {0, 1}
    assert torch.equal(graph.triples[:, 1], graph.own[graph.triples[:, 0]])

    run_stage(tmp_path, "train", "graphcare", "mortality", "0")
    shutil.rmtree(artifacts / "graphs")
    _, logits = TrainedEncoder.load(artifacts / "encoders/graphcare-mortality-0/model").encode(visits)
    assert logits[0, 1] < logits[1, 1]
