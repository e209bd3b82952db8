"""Write a study's artifacts as a MEDS data set with label and prediction files."""

import importlib.metadata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import meds
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.ehr import ragged
from intellicare.ehr.events import layout
from intellicare.ehr.sources.meds import export_events
from intellicare.ehr.sources.meds.static import SPLIT_NAMES
from intellicare.errors import InputError
from intellicare.io.files import create_private_directory, read_json, write_json
from intellicare.io.formats import check_format_version
from intellicare.io.parquet import write_parquet
from intellicare.io.temporary import create_temporary_directory
from intellicare.registry.tasks import get_task

FORMAT_VERSION = 1
MAX_SHARD_EVENTS = 2_000_000
MAX_SHARD_SUBJECTS = 10_000
SAMPLES_FILE = "metadata/samples.parquet"


class ExportSummary(NamedTuple):
    sample_count: int
    event_count: int
    tasks: list[str]
    prediction_file_count: int
    has_undated_stays: bool


def _iterate_shards(samples: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each shard's name and its rows of `samples`. A subject is in one shard."""
    for split, split_samples in samples.groupby("split"):
        subjects = split_samples.drop_duplicates("subject_id")
        weights = np.maximum(subjects["stop"] - subjects["start"], MAX_SHARD_EVENTS // MAX_SHARD_SUBJECTS)
        for index, part in enumerate(ragged.iterate_weighted_slices(weights.to_numpy(), MAX_SHARD_EVENTS)):
            is_member = split_samples["subject_id"].isin(subjects["subject_id"].iloc[part])
            yield f"{SPLIT_NAMES[str(split)]}/{index}.parquet", split_samples.index[is_member].to_numpy()


def _build_keys(samples: pd.DataFrame) -> dict[str, pa.Array]:
    times = pa.array(samples["prediction_time"].to_numpy(), pa.timestamp("us"))
    return {"subject_id": pa.array(samples["subject_id"].to_numpy()), "prediction_time": times}


def _build_labels(samples: pd.DataFrame, task: str, classes: pa.ChunkedArray) -> pa.Table:
    is_binary = get_task(task).class_count == 2
    name, value_type = ("boolean_value", pa.bool_()) if is_binary else ("integer_value", pa.int64())
    labels = pa.table(_build_keys(samples) | {name: classes.cast(value_type)})
    return meds.LabelSchema.align(labels.filter(classes.is_valid()))


def _write_shards(visits: pa.Table, samples: pd.DataFrame, events_directory: Path, directory: Path) -> int:
    """Write the events, the labels in the same shards, and the code metadata. Return the event count."""
    stored_codes = pq.read_table(events_directory / layout.CODES_FILE)
    descriptions = dict(
        zip(*(stored_codes[name].to_pylist() for name in ("code", "description")), strict=True)
    )
    used_codes, event_count, is_static = set(), 0, samples["subject_id"].is_unique
    for name, rows in _iterate_shards(samples):
        shard_visits, shard_samples = visits.take(rows), samples.iloc[rows]
        parts = export_events.build_visit_rows(shard_visits, shard_samples, descriptions, is_static=is_static)
        parts.append(export_events.build_measurement_rows(shard_samples, stored_codes, events_directory))
        events = pa.concat_tables(parts).combine_chunks()
        times = pc.fill_null(events["time"].cast(pa.int64()), layout.MIN_TIME)  # static events come first
        events = events.take(np.lexsort((times.to_numpy(), events["subject_id"].to_numpy())))
        write_parquet(meds.DataSchema.align(events), directory / meds.data_subdirectory / name)
        used_codes.update(events["code"].unique().to_pylist())
        event_count += len(events)
        for task in tables.list_label_columns(visits.column_names):
            write_parquet(
                _build_labels(shard_samples, task, shard_visits[task]), directory / "labels" / task / name
            )
    code_rows = [{"code": code, "description": descriptions.get(code)} for code in sorted(used_codes)]
    code_table = pa.Table.from_pylist(code_rows, meds.CodeMetadataSchema.schema())
    write_parquet(code_table, directory / meds.code_metadata_filepath)
    return event_count


def _write_metadata(samples: pd.DataFrame, directory: Path) -> None:
    subjects = samples.drop_duplicates("subject_id")
    splits = pa.table({"subject_id": subjects["subject_id"], "split": subjects["split"].map(SPLIT_NAMES)})
    write_parquet(meds.SubjectSplitSchema.align(splits), directory / meds.subject_splits_filepath)
    ids = {name: pa.array(samples[name].to_numpy(), pa.string()) for name in ("patient_id", "visit_id")}
    write_parquet(pa.table(_build_keys(samples) | ids), directory / SAMPLES_FILE)
    metadata = {
        "etl_name": "intellicare",
        "etl_version": importlib.metadata.version("intellicare"),
        "meds_version": meds.__version__,
        "raw_source_id_columns": ["visit_id"],
        "intellicare_format": FORMAT_VERSION,
    }
    if samples["shift"].any():
        metadata["synthetic_time_origin"] = str(export_events.SYNTHETIC_ORIGIN)
    write_json(metadata, directory / meds.dataset_metadata_filepath)


def _write_predictions(predictions_file: Path, samples: pd.DataFrame, directory: Path) -> int:
    """Write the binary tasks' predictions in the schema of meds-evaluation, and return the file count."""
    predictions = pq.read_table(predictions_file)
    predictions = predictions.filter(pc.equal(pc.list_value_length(predictions["probabilities"]), 2))
    frame = predictions.drop_columns("probabilities").to_pandas()
    frame["probability"] = pc.list_flatten(predictions["probabilities"]).to_numpy()[1::2]
    frame["row"] = pd.Index(samples["visit_id"]).get_indexer(frame["visit_id"])
    if (frame["row"] < 0).any() or (samples["split"].to_numpy()[frame["row"]] != frame["split"]).any():
        raise InputError(f"{predictions_file} is from another run than the samples; run `dvc repro`")
    groups = frame.groupby(["task", "model", "seed", "split"])
    for (task, model, seed, split), rows in groups:
        probabilities = rows["probability"].to_numpy()
        columns = _build_keys(samples.iloc[rows["row"]]) | {
            "boolean_value": rows["label"].to_numpy(bool),
            "predicted_boolean_value": probabilities >= 0.5,
            "predicted_boolean_probability": probabilities.astype(np.float32),
        }
        model_directory = directory / "predictions" / task / quote(model, safe="+ ")
        write_parquet(pa.table(columns), model_directory / f"seed-{seed}" / f"{SPLIT_NAMES[split]}.parquet")
    return int(groups.ngroups)


def export_study(artifacts_directory: Path, output_directory: Path) -> ExportSummary:
    """Write the study in `artifacts_directory` to `output_directory`, which must be new or empty."""
    events_directory, predictions_file = (
        artifacts_directory / "events",
        artifacts_directory / "predictions.parquet",
    )
    if not (events_directory / layout.MANIFEST_FILE).is_file():
        raise InputError(f"{artifacts_directory} has no samples; run `dvc repro preprocess` or `dvc repro`")
    version = read_json(events_directory / layout.MANIFEST_FILE).get("format")
    check_format_version(version, layout.FORMAT_VERSION, events_directory, "run the preprocess stage again")
    if output_directory.is_file() or any(output_directory.glob("[!.]*")):
        raise InputError(f"{output_directory} is not an empty directory; remove it or name another")
    visits = pq.read_table(artifacts_directory / "visits.parquet")
    samples = export_events.build_samples(visits, events_directory)
    create_private_directory(output_directory)
    with create_temporary_directory(output_directory) as directory:
        prediction_file_count = (
            _write_predictions(predictions_file, samples, directory) if predictions_file.is_file() else 0
        )
        event_count = _write_shards(visits, samples, events_directory, directory)
        _write_metadata(samples, directory)
        for path in sorted(
            directory.iterdir(), reverse=True
        ):  # data/ last, so a partial export is unreadable
            path.rename(output_directory / path.name)
    tasks = tables.list_label_columns(visits.column_names)
    return ExportSummary(
        len(samples), event_count, tasks, prediction_file_count, bool(samples["shift"].any())
    )
