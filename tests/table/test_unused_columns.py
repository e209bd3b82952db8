"""A table without patient_id is rejected until each unused column is mapped or ignored."""

import re

import pandas as pd
import pytest
import yaml
from dvc.utils.hydra import apply_overrides

from intellicare.ehr.sources.table import reader
from intellicare.ehr.sources.table.unused_columns import get_unused_columns, raise_deferred_column_error
from intellicare.errors import InputError


def build_csv(header, values=("k7", "k7")):
    return f"{header},age,sex,conditions\n" + "".join(f"{value},70,F,I10\n" for value in values)


@pytest.mark.parametrize("header", ["Hospital No.", "PAT_MRN_ID", "BENE_ID", "fold", "\u60a3\u8005"])
def test_unused_column_is_rejected_unless_mapped_or_ignored(read_table, header):
    content = build_csv(header)
    with pytest.raises(InputError, match=f"no column patient_id.*{header!r}") as error:
        read_table(content)
    assert "k7" not in str(error.value)
    mapped, ignored = (read_table(content, columns={header: target}) for target in ("patient_id", "ignore"))
    assert (mapped["patient_id"].to_pylist(), get_unused_columns(mapped)) == (["k7", "k7"], [])
    assert (ignored["patient_id"].to_pylist(), get_unused_columns(ignored)) == (["1", "2"], [header])


def test_column_without_a_header_can_be_the_patient_id(read_table):
    with pytest.raises(InputError, match="'column 1'"):
        read_table(build_csv(""))
    assert read_table(build_csv(""), columns={"column 1": "patient_id"})["patient_id"].to_pylist() == [
        "k7",
        "k7",
    ]


@pytest.mark.parametrize(("header", "values"), [("", "012"), ("#", "123"), ("Unnamed: 0", "012")])
def test_row_index_is_dropped(read_table, header, values):
    result = read_table(build_csv(header, values))
    assert (len(result), get_unused_columns(result)) == (3, [])


def test_every_unused_column_is_listed(read_table):
    content = "patient_id,Ward,age,sex,conditions,sepsis,Note,flag,readmission\np,4a,70,F,I10,1,,1,0\n"
    assert get_unused_columns(read_table(content, columns={"flag": "ignore"})) == ["Ward", "Note", "flag"]


def test_allow_unused_defers_the_error(make_data_config):
    frame = pd.DataFrame({"age": [70], "sex": "F", "conditions": "I10", "ward": "4a"})
    result = reader.read_visit_frame(frame, make_data_config(), allow_unused=True)
    assert get_unused_columns(result) == ["ward"]
    with pytest.raises(InputError, match="'ward'"):
        raise_deferred_column_error(result)


def test_override_in_the_message_works_in_dvc(read_table, tmp_path):
    content = "Payer (2nd),Ward No.,Years,sex,conditions\nx,4a,70,F,I10\n"
    params_file = tmp_path / "params.yaml"
    params_file.write_text("data:\n  columns: {Years: age}\n")
    with pytest.raises(InputError) as error:
        read_table(content, columns={"Years": "age"})
    apply_overrides(params_file, [re.search(r"-S '(.*?)'", str(error.value))[1]])
    result = read_table(content, **yaml.safe_load(params_file.read_text())["data"])
    assert get_unused_columns(result) == ["Payer (2nd)", "Ward No."]
