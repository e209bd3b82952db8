"""Row types, table specs and the manifest agree with the stored formats."""

import datetime as dt
import json
import types
import typing

import pyarrow as pa
import pytest

from intellicare.errors import InputError
from intellicare.records import schema
from intellicare.records.manifest import MADE_BY, read_manifest, write_manifest
from intellicare.records.review.sheet_specs import SHEET_SPECS
from intellicare.records.review.specs import REVIEW_SPECS
from intellicare.records.rules.patient_context import ValueTableName

PYTHON_TYPES = {
    pa.string(): str,
    pa.int32(): int,
    pa.int64(): int,
    pa.float64(): float,
    pa.bool_(): bool,
    pa.date32(): dt.date,
}


def describe_arrow_type(arrow_type):
    if pa.types.is_list(arrow_type):
        return [describe_arrow_type(arrow_type.value_type)]
    if pa.types.is_struct(arrow_type):
        return {field.name: describe_arrow_type(field.type) for field in arrow_type}
    return PYTHON_TYPES[arrow_type]


def describe_annotation(annotation):
    if isinstance(annotation, types.UnionType):
        (annotation,) = set(typing.get_args(annotation)) - {types.NoneType}
    if typing.get_origin(annotation) is list:
        return [describe_annotation(*typing.get_args(annotation))]
    if typing.is_typeddict(annotation):
        return {name: describe_annotation(hint) for name, hint in typing.get_type_hints(annotation).items()}
    return annotation


@pytest.mark.parametrize(
    "spec",
    [schema.DOCUMENT_SPEC, schema.SECTION_SPEC, *schema.VALUE_SPECS.values()],
    ids=lambda spec: spec.name,
)
def test_row_type_matches_arrow_schema(spec):
    assert describe_annotation(spec.row_type) == describe_arrow_type(pa.struct(spec.schema))


def test_every_value_table_has_all_specs():
    assert (
        list(schema.VALUE_SPECS)
        == list(REVIEW_SPECS)
        == list(SHEET_SPECS)
        == list(typing.get_args(ValueTableName))
    )


@pytest.mark.parametrize("table", schema.VALUE_SPECS)
def test_specs_name_existing_columns(table):
    spec, review_spec = schema.VALUE_SPECS[table], REVIEW_SPECS[table]
    assert {*spec.name_columns, *review_spec.judged_columns} <= set(spec.schema.names)
    assert {spec.schema.field(column).type for column in spec.date_columns} == {pa.date32()}
    assert set(SHEET_SPECS[table].editable_columns.values()) <= set(review_spec.judged_columns)


def test_manifest_round_trip_keeps_unknown_keys_and_adds_only_assigned_fields(tmp_path):
    path = tmp_path / "manifest.json"
    stored = {"format": 1, "made_by": MADE_BY, "tuning": None, "unknown_key": [1]}
    path.write_text(json.dumps(stored))
    manifest = read_manifest(tmp_path)
    manifest.verdict_count = 0
    write_manifest(tmp_path, manifest)
    assert json.loads(path.read_text()) == stored | {"verdict_count": 0}


def test_manifest_field_of_wrong_type_is_reported_without_its_value(tmp_path):
    (tmp_path / "manifest.json").write_text(
        json.dumps({"format": 1, "made_by": MADE_BY, "uncovered": "p-123"})
    )
    with pytest.raises(InputError, match=r"manifest\.json is truncated or damaged") as error:
        read_manifest(tmp_path)
    assert "p-123" not in str(error.value)
