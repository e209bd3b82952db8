"""Every file format and dialect of a table produces the same stays or a specific error."""

import csv
import datetime as dt
import gzip
import io
import re

import openpyxl
import pandas as pd
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from intellicare import tables
from intellicare.ehr.sources import mimic
from intellicare.ehr.sources.table import reader
from intellicare.errors import InputError

SAMPLE = support.ROOT / "examples/visits.csv"
SAMPLE_TEXT = SAMPLE.read_text("utf-8")
HEADER, *ROWS = csv.reader(io.StringIO(SAMPLE_TEXT))


def to_csv_text(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def read_typed_frame():
    frame = pd.read_csv(SAMPLE, dtype=str).astype({"age": float, "died": int, "sepsis": "Int8"})
    return frame.assign(**{name: pd.to_datetime(frame[name]) for name in ("admitted", "discharged")})


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    workbook.save(path)
    return path


def test_sample_file_is_parsed(read_table):
    stays = read_table(SAMPLE)
    assert stays.schema == tables.cast_to_schema(stays, tables.STAYS).schema
    assert stays.to_pylist()[0] == {
        "patient_id": "007",
        "visit_id": "A1",
        "age": 67,
        "sex": "male",
        "admitted": dt.datetime(2014, 3, 4, 9, 30),
        "discharged": dt.datetime(2014, 3, 15, 14),
        "timed": True,
        "died": False,
        "los_days": None,
        "conditions": ["ICD9CM:0389", "ICD9CM:4280", "ICD9CM:V5861"],
        "procedures": ["ICD9PROC:9604"],
        "medications": ["NDC:00409610204", "NAME:heparin"],
        **dict.fromkeys(tables.TITLE_COLUMNS),
        "sepsis": 1,
    }
    assert stays["sepsis"].to_pylist() == [1, 0, None, 0]


CSV_VARIANTS = {
    "semicolons": to_csv_text([HEADER, *ROWS], delimiter=";").replace("54.5", "54,5"),
    "semicolons between cells and codes": to_csv_text(
        csv.reader(io.StringIO(SAMPLE_TEXT.replace("|", ";"))), delimiter=";"
    ),
    "semicolons between codes": SAMPLE_TEXT.replace("|", "; "),
    "comma in a header": to_csv_text(
        [[*HEADER, "kg, dry"], *([*row, "70,5"] for row in ROWS)], delimiter=";"
    ),
    "codes on lines of a cell": to_csv_text(
        [HEADER, *([cell.replace("|", "\n") for cell in row] for row in ROWS)]
    ),
    "tabs": SAMPLE_TEXT.replace(",", "\t"),
    "all quoted": "\ufeff" + to_csv_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "CR line endings": SAMPLE_TEXT.replace("\n", "\r"),
    "spaces": SAMPLE_TEXT.replace(",", " , "),
    "headers": to_csv_text([[f" {name.replace('_', ' ').title()} " for name in HEADER], *ROWS]),
    "empty rows": SAMPLE_TEXT.replace("\n", "\n\n,,,\n"),
    "title": 'Conditions\n"Ward 4; 2014, on",,,\n\n' + SAMPLE_TEXT,
    "Excel's separator line": "sep=;\n" + SAMPLE_TEXT.replace(",", ";"),
    "trailing separator": SAMPLE_TEXT.replace("\n", ",\n"),
    "invisible characters": SAMPLE_TEXT.replace("ö", "o\u0308")
    .replace("male", "male\x00")
    .replace("|", "\u200b|"),
    "sex": SAMPLE_TEXT.replace("female", "F").replace("male", "MALE"),
    "flags": SAMPLE_TEXT.replace(",1\n", ",Yes\n")
    .replace(",0\n", ",FALSE\n")
    .replace(",1,10", ",true,ICD-10"),
    "missing": SAMPLE_TEXT.replace(",,\n", ",NULL,NA\n").replace(",,", ",none,"),
    "over 89": SAMPLE_TEXT.replace(",90,", ",>89,"),
    "month names": SAMPLE_TEXT.replace("2014-03-04 09:30", '"March 4, 2014 9:30 AM"').replace(
        "2016-05-20 22:10", "20-May-16 10:10 pm"
    ),
    "ISO dates": re.sub(r" (\d\d:\d\d)", r"T\1:00.000Z", SAMPLE_TEXT),
    "day first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", SAMPLE_TEXT),
    "month first": re.sub(r"\d\d(\d\d)-0?(\d+)-0?(\d+)", r"\2/\3/\1", SAMPLE_TEXT),
    "no dots": re.sub(r"(?<!,54)\.", "", SAMPLE_TEXT).replace("I5023", "i5023"),
    "hyphens": SAMPLE_TEXT.replace("00409610204", "0409-6102-04").replace("51079075920", "51079-759-20"),
    "no zeros": SAMPLE_TEXT.replace("00409610204", "409610204"),
    "formula-quoted id": SAMPLE_TEXT.replace("007", '"=""007"""'),
    "no version": to_csv_text(
        [cell for index, cell in enumerate(row) if index != 7] for row in [HEADER, *ROWS]
    ),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variant_equals_sample(read_table, variant):
    assert CSV_VARIANTS[variant] != SAMPLE_TEXT
    stays = read_table(CSV_VARIANTS[variant])
    assert stays.drop_columns(tables.list_attribute_columns(stays.column_names)) == read_table(SAMPLE)


def test_encodings_and_gzip_are_decoded(read_table):
    assert read_table(gzip.compress(SAMPLE_TEXT.encode()), "visits.csv.gz") == read_table(SAMPLE)
    for encoding in ("cp1252", "utf-16"):
        assert read_table(SAMPLE_TEXT.encode(encoding), encoding=encoding) == read_table(SAMPLE)
    with pytest.raises(InputError, match=r"visits.csv, row 5, column 'conditions'.*data.encoding"):
        read_table(SAMPLE_TEXT.encode("cp1252"))
    with pytest.raises(InputError, match=r"data\.encoding"):
        read_table(SAMPLE_TEXT.encode("utf-16"))
    with pytest.raises(InputError, match=r"data\.encoding: 'klingon'"):
        read_table(SAMPLE_TEXT, encoding="klingon")


def test_typed_and_list_columns_equal_sample(read_table, make_data_config, tmp_path):
    frame = read_typed_frame().set_index("visit_id")
    frame["conditions"] = frame["conditions"].str.split("|")
    frame["sex"] = frame["sex"].astype("category")
    frame.to_parquet(tmp_path / "visits.parquet")
    original_frame = frame.copy()
    assert read_table(tmp_path / "visits.parquet") == read_table(SAMPLE)
    assert reader.read_visit_frame(frame, make_data_config()) == read_table(SAMPLE)
    assert reader.read_visit_frame(
        read_typed_frame().set_axis([9, 9, 2, 0]), make_data_config()
    ) == read_table(SAMPLE)
    assert reader.read_visit_frame(
        read_typed_frame().convert_dtypes(dtype_backend="pyarrow"), make_data_config()
    ) == read_table(SAMPLE)
    pd.testing.assert_frame_equal(frame, original_frame)


def test_parquet_int64_ids_keep_precision(read_table, tmp_path):
    read_typed_frame().assign(patient_id=[2**62 + index for index in range(4)]).to_parquet(
        tmp_path / "ids.parquet"
    )
    assert read_table(tmp_path / "ids.parquet")["patient_id"][3].as_py() == str(2**62 + 3)


def test_workbook_sheet_is_selected_and_validated(read_table, tmp_path):
    rows = [[], ["Export"], HEADER, [], *read_typed_frame().to_numpy().tolist()]
    single_table_path = write_workbook(tmp_path / "one.xlsx", Notes=[["age", "in years"]], Stays=rows)
    assert read_table(single_table_path) == read_table(SAMPLE)
    two_table_path = write_workbook(tmp_path / "two.xlsx", Old=rows[:-1], New=rows)
    assert read_table(two_table_path, sheet="New") == read_table(SAMPLE)
    for sheet in (None, "Newer"):
        with pytest.raises(InputError, match=r"set data\.sheet to one of .*'Old', 'New'"):
            read_table(two_table_path, sheet=sheet)
    for converted_code in (38.9, 4280, dt.date(2021, 9, 3)):
        rows[5][HEADER.index("conditions")] = converted_code
        with pytest.raises(InputError, match=r"'Stays'\), row 6, column 'conditions'.*as text"):
            read_table(write_workbook(single_table_path, Stays=rows))


def test_all_midnight_timestamp_column_is_parsed_as_dates(make_data_config):
    frame = read_typed_frame()
    frame.loc[0, "discharged"] = pd.Timestamp("2014-03-15")
    assert reader.read_visit_frame(frame, make_data_config())["timed"].to_pylist() == [True] * 4
    frame["discharged"] = frame["discharged"].dt.normalize()
    stays = reader.read_visit_frame(frame, make_data_config())
    assert stays["timed"].to_pylist() == [False] * 4
    assert stays["admitted"][2] == stays["discharged"][2]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            SAMPLE_TEXT.replace(",", ";").replace("|", ";"),
            "a.csv",
            "row 2: it has 15 cells and the header has 12",
        ),
        ("age;sex;conditions;procedures\n50;M;4280;9604;\n", "a.csv", "row 2: it has 5 cells"),
        (SAMPLE_TEXT[:-20], "a.csv", "row 5: it has 9 cells"),
        (SAMPLE_TEXT.replace("furosemide", '"furosemide'), "a.csv", "row 3: a quoted cell"),
        ('Title\n\nage,sex,conditions\n5,M,"flu\ncough"\n\nold,M,flu\n', "a.csv", "row 7, column 'age'"),
        (SAMPLE_TEXT + "Total,4,,,,,1,,,,,1\n", "a.csv", "row 6: .*totals"),
        (
            "age,sex,conditions,los_days\n5,M,flu,\nage,sex,conditions,died\n6,F,flu,0\n",
            "a.csv",
            "row 3, column",
        ),
        ("", "a.csv", "header"),
        (SAMPLE_TEXT.split("\n", 1)[1], "a.csv", "header"),
        (SAMPLE_TEXT.split("\n", 1)[0], "a.csv", "no rows"),
        (SAMPLE_TEXT, "a.parquet", "cannot read"),
        (SAMPLE_TEXT, "a.xlsx", "cannot read"),
        (gzip.compress(SAMPLE_TEXT.encode())[:-12], "a.csv.gz", "truncated"),
        (SAMPLE_TEXT.replace("heparin", "x" * 100_001), "a.csv", "row 2, column 'medications'.*100,000"),
        (SAMPLE_TEXT.replace("heparin", "x" * 3_000_000), "a.csv", "row 2: .*100,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_malformed_file_is_rejected(read_table, content, name, message):
    with pytest.raises(InputError, match=message) as error:
        read_table(content, name)
    assert name in str(error.value)


def test_mimic_stays_round_trip_through_lossy_export(read_table):
    """Export the MIMIC-IV demo without ICD version prefixes or leading NDC zeros."""
    overrides = {"data.source": "mimic4", "data.path": support.require_open_data("ehr/mimic-iv-demo-2.2")}
    stays = mimic.read_mimic4(support.make_params(overrides).data)
    stays = stays.select([name for name in tables.STAYS.names if name not in tables.TITLE_COLUMNS])
    frame = stays.to_pandas()
    for kind in tables.CODE_KINDS:
        frame[kind] = [";".join(re.sub(r"^NDC:0*|^\w+:", "", code) for code in row) for row in frame[kind]]
    actual = read_table(frame.to_csv(sep=";", index=False, date_format="%d/%m/%Y %H:%M:%S"))
    expected = [
        stay | {kind: list(dict.fromkeys(stay[kind])) for kind in tables.CODE_KINDS}
        for stay in stays.to_pylist()
    ]
    assert actual.select(stays.column_names).to_pylist() == expected


CELLS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1, max_size=8)
STAY = st.tuples(
    CELLS.map(lambda text: f"p{text}p"),
    st.integers(0, 110),
    st.sampled_from(["male", "female", ""]),
    st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2200, 1, 1)).map(
        lambda value: value.replace(microsecond=0)
    ),
    st.lists(st.from_regex(r"[0-9]{3,5}|[A-DF-U][0-9]{2,4}", fullmatch=True), max_size=4, unique=True),
    st.integers(0, 1),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(STAY, min_size=1, max_size=5), st.sampled_from(",;\t|"), st.sampled_from(";|"), st.data())
def test_generated_table_round_trips_through_csv(read_table, stays, delimiter, code_separator, data):
    header = ["patient_id", "age", "sex", "admitted", "conditions", "mortality"]
    column_order = data.draw(st.permutations(range(6)))
    date_format = data.draw(
        st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d %B %Y %I:%M:%S %p", "%Y/%m/%d %H:%M:%S"])
    )
    rows = [
        [*stay[:3], stay[3].strftime(date_format), code_separator.join(stay[4]), stay[5]] for stay in stays
    ]
    actual = read_table(
        to_csv_text(([row[index] for index in column_order] for row in [header, *rows]), delimiter=delimiter)
    )
    assert actual.select(header).to_pylist() == [
        {
            **dict(zip(header, stay, strict=True)),
            "sex": stay[2] or None,
            "conditions": [f"ICD{9 if code.isdigit() else 10}CM:{code}" for code in stay[4]],
        }
        for stay in stays
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(HEADER) - 1), CELLS | st.text("0123456789.,-/: +EVTZ|", max_size=22))
def test_arbitrary_cell_raises_located_error_or_affects_only_its_row(read_table, column, cell):
    rows = [list(row) for row in ROWS]
    rows[3][column] = cell
    try:
        stays = read_table(to_csv_text([HEADER, *rows]))
    except InputError as error:
        assert re.search(r"visits\.csv, row 5, column '\w+': ", str(error))
    else:
        assert stays.select(tables.STAYS.names)[:3] == read_table(SAMPLE).select(tables.STAYS.names)[:3]
