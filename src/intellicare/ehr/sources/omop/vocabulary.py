"""Lookups in OMOP's vocabulary tables, which are optional."""

from pathlib import Path

import pyarrow as pa

from intellicare.ehr.sources.omop.codes import OmopConcept
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, TEXT
from intellicare.terminology.omop_concepts import INPATIENT_VISITS


def read_inpatient_concept_ids(connection: sql_reader.Connection, ancestor_file: Path | None) -> list[int]:
    if ancestor_file is None:
        return list(INPATIENT_VISITS)
    table = sql_reader.SqlTable(
        connection, ancestor_file, {"ancestor_concept_id": INTEGER, "descendant_concept_id": INTEGER}
    )
    query = f"SELECT descendant_concept_id FROM {table.sql} WHERE ancestor_concept_id IN {INPATIENT_VISITS}"
    return [*INPATIENT_VISITS, *(concept_id for (concept_id,) in table.fetch(query))]


def read_concepts(
    connection: sql_reader.Connection, files: dict[str, Path], concept_ids: set[int]
) -> dict[int, OmopConcept]:
    """Read only the concepts in `concept_ids`, since the vocabulary has millions. Id 0 means no concept."""
    if not concept_ids:
        return {}
    connection.register("used_concepts", pa.table({"id": pa.array(concept_ids - {0}, pa.int64())}))
    columns = {"concept_id": INTEGER} | dict.fromkeys(("concept_name", "vocabulary_id", "concept_code"), TEXT)
    concepts: dict[int, OmopConcept] = {}
    for file in (files[name] for name in ("2b_concept", "concept") if name in files):
        table = sql_reader.SqlTable(connection, file, columns, is_unquoted_tsv=True)
        rows = table.fetch(
            f"SELECT * FROM {table.sql} SEMI JOIN used_concepts ON concept_id = id ORDER BY ALL"
        )
        concepts |= {concept_id: OmopConcept(*fields) for concept_id, *fields in rows}
    return concepts
