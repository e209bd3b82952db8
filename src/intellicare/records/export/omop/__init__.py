"""Exports the accepted values of a records directory as OMOP tables.

docs/records/vocabularies-and-omop.md specifies the rules.
"""

import contextlib
import datetime
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from intellicare.io.files import write_json
from intellicare.io.parquet import open_row_writer
from intellicare.records import output_directory, schema
from intellicare.records.abstraction.task_config import EVERY_DRUG
from intellicare.records.export.omop import cdm
from intellicare.records.export.omop.cdm import CdmRow
from intellicare.records.export.omop.coding import ConceptMapper
from intellicare.records.export.omop.patient import OmopExportContext, PatientRowBuilder
from intellicare.records.manifest import read_manifest
from intellicare.records.row_types import Row
from intellicare.terminology.vocabulary import Vocabulary

_ROW_GROUP_SIZES = {"note": 500}  # a note row contains the full document text
_DEFAULT_ROW_GROUP_SIZE = 20_000


def _iterate_distinct_codes(records_directory: Path) -> Iterator[Row]:
    columns = ["vocabulary", "code", "drug"]
    for spec in (schema.MENTION_SPEC, schema.DRUG_ERA_SPEC):
        with output_directory.open_table(records_directory / spec.file_name) as file:
            for batch in file.iter_batches(columns=columns) if file else ():
                yield from pa.table(batch).group_by(columns).aggregate([]).to_pylist()


def _iterate_cdm_rows(records_directory: Path, context: OmopExportContext) -> Iterator[tuple[str, CdmRow]]:
    patient_ids = output_directory.read_patient_ids(records_directory)
    documents = output_directory.iterate_documents(records_directory, patient_ids)
    mention_groups = output_directory.group_rows(schema.MENTION_SPEC, records_directory, patient_ids)
    era_groups = output_directory.group_rows(schema.DRUG_ERA_SPEC, records_directory, patient_ids)
    for patient_documents, mentions, eras in zip(documents, mention_groups, era_groups, strict=True):
        for table, rows in PatientRowBuilder(context, patient_documents, mentions, eras).rows.items():
            yield from ((table, row) for row in rows)
    yield from (("concept", row) for row in context.coder.iterate_concept_rows())


def write_omop(records_directory: Path, vocabulary: Vocabulary) -> dict[str, Any]:
    """Write the tables to `records_directory`/omop, and return the contents of its report.json.

    No table is replaced until all are written.
    """
    manifest = read_manifest(records_directory)
    context = OmopExportContext(
        coder=ConceptMapper(vocabulary, _iterate_distinct_codes(records_directory)),
        id_allocators=defaultdict(cdm.IdAllocator),
        model_name=Path(manifest.model or "model").name,
        extraction_date=datetime.date.fromtimestamp(
            (records_directory / "documents.parquet").stat().st_mtime
        ),
        manifest=manifest,
        uncovered_patients={
            task: set(manifest.uncovered.get(task, ()))
            for task, concept in manifest.abstracted.items()
            if concept == EVERY_DRUG
        },
        excluded_counts=defaultdict(Counter),
        incomplete_counts=Counter(),
    )
    with contextlib.ExitStack() as stack:
        writers = {
            table: stack.enter_context(
                open_row_writer(
                    records_directory / "omop" / f"{table}.parquet",
                    table_schema,
                    _ROW_GROUP_SIZES.get(table, _DEFAULT_ROW_GROUP_SIZE),
                )
            )
            for table, table_schema in cdm.SCHEMAS.items()
        }
        for table, row in _iterate_cdm_rows(records_directory, context):
            writers[table].write_row(cdm.truncate_strings(table, row))
        for writer in writers.values():  # an invalid row must fail before any table is replaced
            writer.flush_rows()
    report = {
        "format": schema.FORMAT,
        "cdm_version": "5.4",
        "synthetic": manifest.synthetic,
        "rows": {table: writer.row_count for table, writer in writers.items()},
        "left_out": {
            category: dict(+reason_counts)
            for category, reason_counts in context.excluded_counts.items()
            if +reason_counts
        },
        "incomplete": dict(+context.incomplete_counts),
    }
    write_json(report, records_directory / "omop" / "report.json")
    return report
