"""The reading order of PDF text, and hyphens at the end of a line."""

import random

import pytest
import record_files

from intellicare.records.readers import pdf


def read_page(items, matrix="1 0 0 1 0 0"):
    """Return the text of a page that draws each (x, y, text) of `items` in turn."""
    content = " ".join(f"BT /F 11 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in items)
    [page] = pdf.read_pdf(record_files.build_pdf([f"{matrix} cm {content}"]), "eng").pages
    return page.text


def create_column(x, lines, top=500):
    return [(x, top - 14 * index, line) for index, line in enumerate(lines) if line]


LEFT_LINES = [
    "She was admitted with a cough and",
    "fever of three days. She improved on",
    "antibiotics and is now at",
]
RIGHT_LINES = [
    "home with her family. She denies any",
    "chest pain and has had no further",
    "episodes of fever since then.",
]
LAYOUTS = {
    "form": (
        create_column(50, ["Allergies:", "", "Medications:"])
        + create_column(150, ["latex", "sulfa", "digoxin"]),
        ["Allergies: latex", "sulfa", "Medications: digoxin"],
    ),
    "form with offset values": (
        create_column(50, ["Allergies:", "Medications:"]) + create_column(150, ["latex", "digoxin"], 503),
        ["Allergies: latex", "Medications: digoxin"],
    ),
    "table": (
        create_column(50, ["Medication", "digoxin", "aspirin"])
        + create_column(200, ["Dose", "125 mcg", "81 mg"])
        + create_column(300, ["Instructions", "daily", "with food"]),
        ["Medication Dose Instructions", "digoxin 125 mcg daily", "aspirin 81 mg with food"],
    ),
    "sections side by side": (
        create_column(50, ["Name: A B", "Allergies:", "latex", "sulfa"])
        + create_column(300, ["Date: 2021-03-04", "Medications:", "digoxin", "aspirin"]),
        ["Name: A B Date: 2021-03-04", "Allergies:", "latex", "sulfa", "Medications:", "digoxin", "aspirin"],
    ),
    "stacked sections": (
        create_column(50, ["Allergies", "latex", "Problems:", "gout"])
        + create_column(300, ["Medications", "digoxin", "aspirin", "insulin"]),
        ["Allergies", "latex", "Problems:", "gout", "Medications", "digoxin", "aspirin", "insulin"],
    ),
    "three columns": (
        create_column(50, ["Problems", "gout"])
        + create_column(200, ["Allergies", "latex"])
        + create_column(350, ["Medications", "digoxin"]),
        ["Problems", "gout", "Allergies", "latex", "Medications", "digoxin"],
    ),
    "sidebar beside an unlisted heading": (
        create_column(50, ["Family History", "gout"]) + create_column(300, ["Open Issues", "asthma"]),
        ["Family History", "gout", "", "Open Issues", "asthma"],
    ),
    "sidebar beside prose": (
        create_column(50, ["Allergies:", "latex", "sulfa"]) + create_column(200, LEFT_LINES),
        ["Allergies:", "latex", "sulfa", "", *LEFT_LINES],
    ),
    "allergy table": (
        create_column(50, ["Allergies", "latex"]) + create_column(200, ["Reaction", "rash"]),
        ["Allergies Reaction", "latex rash"],
    ),
    "prose columns under a title": (
        [
            (200, 514, "Summary of the hospital stay"),
            *create_column(50, LEFT_LINES),
            *create_column(300, RIGHT_LINES),
        ],
        ["Summary of the hospital stay", *LEFT_LINES, *RIGHT_LINES],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_text_order_is_independent_of_drawing_order(name):
    items, expected = LAYOUTS[name]
    rng = random.Random(0)
    for order in (items, items[::-1], *(rng.sample(items, len(items)) for _ in range(20))):
        assert read_page(order).split("\n") == expected, order


@pytest.mark.parametrize(
    "matrix", ["0 1 -1 0 600 0", "-1 0 0 -1 600 700", "0.9994 0.0349 -0.0349 0.9994 0 0"]
)
def test_rotated_text_has_the_same_order(matrix):
    items, expected = LAYOUTS["table"]
    assert read_page(items, matrix).split("\n") == expected


def test_word_fragments_are_merged():
    digit_width = 11 * 0.556  # of a digit in Helvetica
    items = [(50 + digit_width * index, 500, digit) for index, digit in enumerate("20210304")] + [
        (120, 500, "seen")
    ]
    rng = random.Random(0)
    for order in (items, items[::-1], *(rng.sample(items, len(items)) for _ in range(10))):
        assert read_page(order) == "20210304 seen"


def test_vertically_centred_label_precedes_its_cell():
    items = [(50, 520, "Allergies:"), (150, 520, "latex"), (50, 486, "Medications:")]
    text = read_page(items + create_column(150, ["digoxin", "aspirin", "insulin"]))
    assert text.split() == ["Allergies:", "latex", "Medications:", "digoxin", "aspirin", "insulin"]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("hyper-|tension", "hypertension"),
        ("HYPER-|TENSION", "HYPERTENSION"),
        ("ecu-|lizumab", "eculizumab"),
        ("with-|out", "without"),
        ("improv-|ing", "improving"),
        ("dis-|continued", "discontinued"),
        ("pre-|scribed", "prescribed"),
        *(
            (compound, compound.replace("|", ""))
            for compound in (
                "insulin-|dependent", "non-|smoker", "beta-|blocker", "piperacillin-|tazobactam",
                "follow-|up", "Rh-|negative", "Hb-|based",
                "X-|ray", "COVID-|19", "Stevens-|Johnson", "10-|20 mg", "community-|acquired", "54-|year-old",
                "end-|stage", "co-|trimoxazole", "post-|traumatic", "ST-|elevation", "iron-|deficiency",
            )
        ),
        ("HIV-|Plan: rest", "HIV-\nPlan: rest"),
    ],
)  # fmt: skip
def test_hyphen_at_line_end(printed, expected):
    assert read_page(create_column(50, f"Has {printed}".split("|"))) == f"Has {expected}"
