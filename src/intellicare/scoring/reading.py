"""Read the stays and events to score, with the readers of training."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.prepare import read_source_events
from intellicare.ehr.sources.table import reader
from intellicare.ehr.sources.table.events import read_event_table
from intellicare.ehr.sources.table.header import HeaderMapper, normalize_header
from intellicare.errors import InputError
from intellicare.registry.lookup import import_registered
from intellicare.registry.sources import SOURCES
from intellicare.scoring.bundle import BundleManifest

type Stays = pd.DataFrame | pa.Table
type Events = pd.DataFrame | str | Path | None

_ORIGIN_KEY = b"origin"  # schema metadata, which survives filtering: the source and the path


class ScoringInput(NamedTuple):
    stays: pa.Table  # STAYS
    source: str
    events: Iterable[pa.RecordBatch] | None  # None for a visit table with no event table
    has_patient_ids: bool
    has_time_zones: bool


def _configure_table(visits: Path | pd.DataFrame, manifest: BundleManifest) -> DataConfig:
    """Return the settings for a visit table. An absent predictor is left to the input checks."""
    data = manifest.data
    if data.features:
        mapper = HeaderMapper(data.columns)
        names = set(map(normalize_header, reader.inspect_visit_keys(visits, data).names))
        features = [
            entry
            for entry in data.features
            if normalize_header(mapper.map_header(entry.rpartition(":")[0])) in names
        ]
        data = data.model_copy(update={"features": features})
    # The reader requires a code column unless data.features or data.events is set.
    has_optional_codes = manifest.inputs is not None and manifest.inputs.codeless_fraction > 0
    return data.model_copy(update={"events": Path()}) if has_optional_codes else data


def _configure_source(source: str, path: Path, data: DataConfig) -> DataConfig:
    return data.model_copy(update={"source": source, "path": path, "features": []})


def read_stays(path: Path, source: str, manifest: BundleManifest) -> pa.Table:
    if source == "table":
        data = _configure_table(path, manifest).model_copy(update={"path": path})
        stays = reader.read_visit_table(data, allow_unused=True)
    else:
        stays = import_registered(SOURCES, source)(_configure_source(source, path, manifest.data))
    origin = json.dumps([source, str(path.absolute())])
    return stays.replace_schema_metadata((stays.schema.metadata or {}) | {_ORIGIN_KEY: origin})


def open_input(stays: Stays, events: Events, manifest: BundleManifest) -> ScoringInput:
    """Return `stays` as STAYS, with a lazy reader of `events` or else of their source's events."""
    data, source, batches = manifest.data, "table", None
    visits: Path | pd.DataFrame
    if isinstance(stays, pd.DataFrame):
        visits, stays = (
            stays,
            reader.read_visit_frame(stays, _configure_table(stays, manifest), allow_unused=True),
        )
    else:
        source, path = json.loads((stays.schema.metadata or {}).get(_ORIGIN_KEY, '["table", null]'))
        if source != "table":
            batches = read_source_events(_configure_source(source, Path(path), data))
        keys_frame = stays.select(["patient_id", "visit_id", "admitted"])[:1].to_pandas()
        visits = Path(path) if path and source == "table" else keys_frame
    if isinstance(events, str | Path) and not (events := Path(events)).exists():
        raise InputError(f"events: {events} does not exist")
    if events is not None:
        batches = read_event_table(events, visits, data)
    if manifest.inputs is None:  # format 1 reads neither events nor earlier stays
        return ScoringInput(stays, source, batches, has_patient_ids=True, has_time_zones=False)
    keys = reader.inspect_visit_keys(visits, data)
    has_patient_ids = source != "table" or "patient_id" in keys.names
    return ScoringInput(
        stays, source, batches, has_patient_ids, has_time_zones=bool(keys.utc_offsets - {None})
    )
