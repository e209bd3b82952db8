"""Lists in one cell, codes with titles, and mixed ICD versions."""

import json
import random

import numpy as np
import pytest

from intellicare.errors import InputError
from intellicare.terminology import icd

DRUGS = ["NAME:aspirin", "NAME:metformin"]


@pytest.mark.parametrize(
    "cell",
    [
        "['aspirin', 'metformin']",
        '["aspirin","metformin",null]',
        "[aspirin, metformin]",
        "['aspirin'\n 'metformin']",
        "[np.str_('aspirin'), np.str_('metformin')]",
        "('aspirin', 'metformin')",
        '{aspirin,"metformin",NULL}',
        'c("aspirin", "metformin")',
        '"aspirin", "metformin"',
        "[aspirin|metformin]",
        "aspirin\tmetformin",
        "aspirin\uff1bmetformin",
    ],
)
def test_serialized_list_is_split(parse_stays, cell):
    assert parse_stays(medications=[cell])["medications"] == [DRUGS]


@pytest.mark.parametrize("cell", ["[]", "{}", "()", "['']", "set()", "character(0)"])
def test_empty_list_has_no_items(parse_stays, cell):
    assert parse_stays(medications=[cell])["medications"] == [[]]


@pytest.mark.parametrize("serialize", [repr, json.dumps, lambda names: str(np.array(names))])
def test_serialized_names_keep_their_punctuation(parse_stays, serialize):
    rng = random.Random(0)
    rows = [
        [f"x{''.join(rng.choices('aö,;|[]"\'\\', k=5))}{index}x" for index in range(3)] for _ in range(50)
    ]
    expected = [[f"NAME:{name}" for name in names] for names in rows]
    assert parse_stays(medications=[serialize(names) for names in rows])["medications"] == expected


@pytest.mark.parametrize(
    "cell", ["['a', 'b", "['a' ... 'z']", '[{"drug": "a"}]', '{"drug": "a"}', "[['a'], ['b']]"]
)
def test_truncated_or_nested_list_is_rejected(parse_stays, cell):
    with pytest.raises(InputError, match="truncated or nested list"):
        parse_stays(medications=[cell])


@pytest.mark.parametrize("cell", ["4280,4019", "428.0, 401.9", "428.0 401.9", "428.0/401.9", "[4280, 4019]"])
def test_codes_are_split_on_any_separator(parse_stays, cell):
    assert parse_stays(conditions=[cell])["conditions"] == [["ICD9CM:4280", "ICD9CM:4019"]]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("medications", ["['aspirin', 'insulin']", "aspirin, metformin"]),
        ("medications", ["aspirin", "aspirin,metformin"]),
        ("medications", ["aspirin|metformin", "aspirin, metformin"]),
        ("conditions", ["I10", "I10, heart failure"]),
    ],
)
def test_ambiguous_comma_is_rejected(parse_stays, column, cells):
    with pytest.raises(InputError, match=r"row 2, .*comma.*data\.split_on_comma"):
        parse_stays(**{column: cells})


def test_split_on_comma_resolves_commas(parse_stays):
    cells = ["aspirin, metformin", "saline 1,000 ml, senna (oral, liquid)", "['insulin, regular']"]
    assert parse_stays({"split_on_comma": True}, medications=cells)["medications"] == [
        DRUGS,
        ["NAME:saline 1,000 ml", "NAME:senna (oral, liquid)"],
        ["NAME:insulin, regular"],
    ]
    result = parse_stays({"split_on_comma": False}, medications=["insulin, regular"])
    assert result["medications"] == [["NAME:insulin, regular"]]


def test_commas_belong_to_names_in_a_column_with_another_separator(parse_stays):
    result = parse_stays(medications=["aspirin|insulin", "insulin, regular"])
    assert result["medications"][1] == ["NAME:insulin, regular"]


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        *(
            ("conditions", cell, "ICD9CM:0389")
            for cell in (
                "038.9 Septicemia",
                "0389 - Septicemia, unspecified",
                "038.9: Septicemia",
                "038.9-Septicemia",
                "038.9 (Septicemia)",
                "(038.9) Septicemia",
                "[038.9] Septicemia",
                "Septicemia (038.9)",
                "Septicemia [038.9]",
                "038.9^Septicemia^I9",
                "ICD9CM:038.9 Septicemia",
            )
        ),
        ("conditions", "I50 Heart failure", "ICD10CM:I50"),
        ("conditions", "V58.61 Long-term anticoagulants", "ICD9CM:V5861"),
        ("conditions", "1970 Secondary neoplasm of lung", "ICD9CM:1970"),
        ("procedures", "96.04 Intubation", "ICD9PROC:9604"),
        ("procedures", "5A1945Z Respiratory ventilation, 24-96 hours", "ICD10PROC:5A1945Z"),
        ("medications", "0409-6102-04 Furosemide", "NDC:00409610204"),
        ("medications", "Furosemide (00409610204)", "NDC:00409610204"),
    ],
)
def test_code_is_extracted_from_code_with_title(parse_stays, column, cell, expected):
    assert parse_stays(**{column: [cell]})[column] == [[expected]]


@pytest.mark.parametrize(
    ("column", "name"),
    [
        *(("conditions", name) for name in ("B12 deficiency", "T12 fracture", "2009 H1N1 influenza")),
        *(("conditions", name) for name in ("G20210A mutation", "[D]Chest pain [finding]", "(L) knee pain")),
        *(("procedures", name) for name in ("12 lead ECG", "24-hour urine", "99213 Office visit")),
        *(("medications", name) for name in ("1719286 furosemide", "5-fluorouracil", "1-0-1 aspirin")),
    ],
)
def test_name_with_code_like_prefix_is_parsed_as_name(parse_stays, column, name):
    assert parse_stays(**{column: [name]})[column] == [[f"NAME:{name.lower()}"]]


@pytest.mark.parametrize(
    "cell",
    [
        "038.9 Septicemia, 785.52 Septic shock",
        "I10 Hypertension, N179 AKI",
        "I10 HTN N179 AKI",
        "4280 CHF 4019 HTN",
        "4280,4019 HTN",
        "Sepsis (038.9) Shock (785.52)",
    ],
)
def test_title_containing_second_code_is_rejected(parse_stays, cell):
    with pytest.raises(InputError, match=r"several codes.*\| or ;"):
        parse_stays(conditions=[cell])


@pytest.mark.parametrize("system", ["ICD9CM", "ICD10CM", "ICD9PROC", "ICD10PROC"])
def test_dictionary_titles_do_not_change_the_code(parse_stays, system):
    pairs = random.Random(0).sample(
        sorted(pair for pair in icd.load_titles(system).items() if ";" not in pair[1]), 1000
    )
    column = "conditions" if system.endswith("CM") else "procedures"
    result = parse_stays(
        icd_version="9" if "9" in system else "10", **{column: [f"{code} {title}" for code, title in pairs]}
    )
    assert result[column] == [[f"{system}:{code}"] for code, _ in pairs]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("V62.84|R45.851", ["ICD9CM:V6284", "ICD10CM:R45851"]),
        ("V5861|Z7901", ["ICD9CM:V5861", "ICD10CM:Z7901"]),
        ("E8490|I10", ["ICD9CM:E8490", "ICD10CM:I10"]),
        ("E039|E8340|I10", ["ICD10CM:E039", "ICD10CM:E8340", "ICD10CM:I10"]),
        ("ICD9CM:V42.0|I10", ["ICD9CM:V420", "ICD10CM:I10"]),
        ("V42.0|401.9", ["ICD9CM:V420", "ICD9CM:4019"]),
    ],
)
def test_each_code_of_a_mixed_row_keeps_its_version(parse_stays, cell, expected):
    assert parse_stays(conditions=[cell])["conditions"] == [expected]


@pytest.mark.parametrize("code", ["V42.0", "V43.64", "V10.3"])
def test_icd9_v_code_is_never_inferred_to_be_a_transport_accident(parse_stays, code):
    for cells in ([f"{code}|Z79.01"], [code, "Z79.01"]):
        with pytest.raises(InputError, match=r"row 1, .*ICD-9 or ICD-10.*icd_version"):
            parse_stays(conditions=cells)
    assert parse_stays(conditions=code, icd_version="10")["conditions"] == [
        [f"ICD10CM:{code.replace('.', '')}"]
    ]


def test_v_code_that_contradicts_icd_version_is_rejected(parse_stays):
    with pytest.raises(InputError, match="contradicts icd_version"):
        parse_stays(conditions="V58.61|Z79.01", icd_version="10")


@pytest.mark.parametrize(
    "template",
    ["{}<br>{}", "{}\\n{}", "\u2022 {} \u2022 {}", "1. {} 2. {}", "({}, {})", "WrappedArray({}, {})"],
)
def test_markup_and_collections_are_split(parse_stays, template):
    assert parse_stays(medications=[template.format("aspirin", "metformin")])["medications"] == [DRUGS]


@pytest.mark.parametrize("template", ["{}~{}", "{}^{}", "{}#{}", "{}:{}", "{} / {}", "[{} {}]", "{}, {}"])
def test_ambiguous_separator_is_rejected(parse_stays, template):
    with pytest.raises(InputError, match=r"row 2, .*may be a separator"):
        parse_stays(medications=["heparin|insulin", template.format("aspirin", "metformin")])


@pytest.mark.parametrize(
    "cell",
    [
        *("Sepsis A41.9", "Sepsis: A41.9", "Sepsis - A419", "ICD10:A41.9", "ICD-10-CM A41.9"),
        *("Sepsis, unspecified organism (A41.9)", "A41.9 Sepsis; unspecified organism"),
    ],
)
def test_trailing_or_system_prefixed_code_is_extracted(parse_stays, cell):
    assert parse_stays(conditions=[cell])["conditions"] == [["ICD10CM:A419"]]


@pytest.mark.parametrize("name", ["250 ml blood loss", "100 day cough", "drg 470", "low vitamin b12"])
def test_quantity_is_not_a_code(parse_stays, name):
    assert parse_stays(conditions=[name])["conditions"] == [[f"NAME:{name}"]]


@pytest.mark.parametrize("cell", ["T21 Down syndrome", "C34 cervical fusion", "Coenzyme Q10"])
def test_category_with_an_unrelated_title_is_rejected(parse_stays, cell):
    with pytest.raises(InputError, match="code with its title or a name"):
        parse_stays(conditions=[cell])
