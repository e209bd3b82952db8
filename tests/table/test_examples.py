"""The dataset converters in examples/, run on the real public files."""

import bz2
import gzip
import itertools
import runpy
import shutil

import pandas as pd
import pytest
import support
from click.testing import CliRunner

from intellicare import tables
from intellicare.cli.experiment import read_preset
from intellicare.ehr.prepare import prepare_samples
from intellicare.ehr.sources.table import events, reader
from intellicare.terminology.code_maps import CodeMaps

NHDS = "ehr/nhds-2010/NHDS10.PU.txt.bz2"
DIABETES = "ehr/uci-diabetes-130/diabetic_data.csv.gz"


def run_converter(name, *arguments):
    main = runpy.run_path(str(support.ROOT / f"examples/{name}.py"))["main"]
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.slow
def test_nhds_has_the_published_counts(read_table, tmp_path):
    assert run_converter("nhds", support.require_open_data(NHDS), tmp_path / "nhds.csv").exit_code == 0
    stays = read_table(tmp_path / "nhds.csv").to_pandas().set_index("visit_id")
    assert (len(stays), stays["hospital_mortality"].sum()) == (151_551, 2_784)
    converted_frame = pd.read_csv(tmp_path / "nhds.csv", dtype=str)
    assert (converted_frame["conditions"].str.count(r"\|") + 1).sum() == 1_105_849
    assert (converted_frame["procedures"].str.count(r"\|") + 1).sum() == 222_503
    assert {code.split(":")[0] for codes in stays["conditions"] for code in codes} == {"ICD9CM"}
    assert list(stays.loc["4", "procedures"]) == ["ICD9PROC:062"]
    assert stays.loc["5", ["age", "sex", "los_days"]].tolist() == [9, "male", 4]


@pytest.fixture
def nhds_lines():
    with bz2.open(support.require_open_data(NHDS), "rt") as file:
        return list(itertools.islice(file, 2000))


def test_nhds_age_units_and_discharge_status_are_decoded(read_table, nhds_lines, tmp_path):
    line = nhds_lines[0]
    same_day_infant_line = f"{line[:3]}2 6{line[6:11]}9   10{line[17:]}"
    deceased_newborn_line = f"{line[:3]}328{line[6:11]}6  121{line[17:]}"
    (tmp_path / "raw.txt").write_text(same_day_infant_line + deceased_newborn_line)
    run_converter("nhds", tmp_path / "raw.txt", tmp_path / "out.csv")
    stays = (
        read_table(tmp_path / "out.csv").sort_by("visit_id").select(["age", "los_days", "hospital_mortality"])
    )
    assert stays.to_pydict() == {"age": [0.5, 0.077], "los_days": [0, 12], "hospital_mortality": [None, 1]}


def test_nhds_take_and_skip_partition_the_rows(nhds_lines, tmp_path):
    (tmp_path / "raw.txt").write_text("".join(nhds_lines))

    def convert_subset(*options):
        run_converter("nhds", tmp_path / "raw.txt", tmp_path / "out.csv", "--adults-with-procedure", *options)
        return pd.read_csv(tmp_path / "out.csv", dtype={"procedures": str})

    all_rows, head_rows, tail_rows = (
        convert_subset(),
        convert_subset("--take", 100),
        convert_subset("--skip", 100),
    )
    assert len(head_rows) == 100
    assert [*head_rows["visit_id"], *tail_rows["visit_id"]] == all_rows["visit_id"].tolist()
    assert all_rows["visit_id"].is_unique and not all_rows["visit_id"].is_monotonic_increasing
    assert all_rows["age"].min() == 18 and all_rows["procedures"].notna().all()


@pytest.mark.slow
def test_diabetes_conversion_matches_source(read_table, tmp_path):
    assert run_converter("diabetes", support.require_open_data(DIABETES), tmp_path / "out.csv").exit_code == 0
    stays = read_table(tmp_path / "out.csv").to_pandas()
    raw_frame = pd.read_csv(support.require_open_data(DIABETES), dtype=str)
    assert (len(stays), stays["patient_id"].nunique()) == (101_766, 71_518)
    assert stays["readmission"].sum() == (raw_frame["readmitted"] == "<30").sum()
    assert stays["readmission"].isna().equals(stays["hospital_mortality"] == 1)
    assert {codes[0] for codes in stays["conditions"][raw_frame["diag_1"] == "38"]} == {"ICD9CM:038"}
    assert {code.split(":")[0] for codes in stays["conditions"] for code in codes} == {"ICD9CM"}
    assert list(stays["conditions"][0]) == ["ICD9CM:25083"]
    assert (stays["age"][1], list(stays["medications"][1])) == (15, ["NAME:insulin"])


@pytest.mark.parametrize("name", ["nhds", "diabetes"])
def test_converter_rejects_unexpected_file_format(name, tmp_path):
    input_path = tmp_path / "raw.csv.gz"
    input_path.write_bytes(gzip.compress(b"a,b\n1,2\n"))
    for output_path in (tmp_path / "out.csv", input_path):
        result = run_converter(name, input_path, output_path)
        assert (result.exit_code, result.output[:6]) == (1, "Error:")
    assert list(tmp_path.iterdir()) == [input_path]


def read_preset_data(name, **overrides):
    params = read_preset(support.ROOT / "experiments", name)["params"]
    return support.make_params(params | {f"data.{key}": value for key, value in overrides.items()}).data


def test_diabetes_presets_use_every_column(tmp_path):
    raw_frame = pd.read_csv(support.require_open_data(DIABETES), dtype=str, keep_default_na=False, nrows=800)
    raw_frame.to_csv(tmp_path / "raw.csv", index=False)
    run_converter("diabetes", tmp_path / "raw.csv", tmp_path / "out.csv", "--all-columns")
    data = read_preset_data("diabetes-survivors", path=tmp_path / "out.csv")
    stays = reader.read_visit_table(data)
    # All but the two ids, age, sex and the label.
    assert len(tables.list_feature_columns(stays.column_names)) == 45
    assert tables.list_label_columns(stays.column_names) == ["readmission"]
    assert (len(stays), stays["readmission"].null_count) == (800, 0)
    visits = prepare_samples(stays, data, support.make_params().split, CodeMaps.load(None)).visits
    is_excluded = raw_frame["discharge_disposition_id"].isin(["11", "13", "14"])
    assert is_excluded.any()
    assert set(visits["visit_id"].to_pylist()) == set(raw_frame["encounter_id"][~is_excluded])


def test_physionet2012_conversion(tmp_path):
    """On synthetic records in the publisher's layout."""
    for index, set_name in enumerate("abc"):
        (tmp_path / f"Outcomes-{set_name}.txt").write_text(
            f"RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n"
            f"{index},{5 * index - 1},7,5,4,1\n"
        )
        (tmp_path / f"set-{set_name}").mkdir()
        (tmp_path / f"set-{set_name}/{index}.txt").write_text(
            f"Time,Parameter,Value\n00:00,RecordID,{index}\n00:00,Age,54\n00:00,Gender,0\n00:00,Height,1.8\n"
            "00:00,ICUType,3\n00:00,Weight,-1\n01:30,Na,140\n02:00,pH,735\n03:00,,1\n48:00,Weight,80\n"
        )
    shutil.make_archive(tmp_path / "set-b", "gztar", tmp_path, "set-b")
    shutil.rmtree(tmp_path / "set-b")
    assert run_converter("physionet2012", tmp_path, tmp_path / "out.csv").exit_code == 0
    data = read_preset_data(
        "physionet2012", path=tmp_path / "out.csv", events=tmp_path / "out-events.parquet"
    )
    stays = reader.read_visit_table(data).to_pydict()
    assert [split == "test" for split in stays["column:split"]] == [False, False, True]
    names = [
        "age",
        "sex",
        "los_days",
        "feature:icu_type",
        "feature:height",
        "feature:weight",
        "column:saps_i",
    ]
    assert [stays[name][0] for name in names] == [54, "female", None, "medical", None, None, None]
    [batch] = events.read_events(data)
    assert batch.to_pandas()[["hours", "code", "value"]].to_numpy().tolist() == 3 * [
        [1.5, "Na", 140],
        [48, "Weight", 80],
    ]

    (tmp_path / "Outcomes-c.txt").unlink()
    assert "Error: cannot read" in run_converter("physionet2012", tmp_path, tmp_path / "out.csv").output
    assert run_converter("physionet2012", tmp_path, tmp_path / "out.csv", "--development").exit_code == 0
    development_table = pd.read_csv(tmp_path / "out.csv")
    assert development_table["challenge_set"].tolist() == ["a", "b"] and "split" not in development_table
