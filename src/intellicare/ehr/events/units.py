"""Conversion of a measurement's unit to a canonical one. It depends only on the unit and the event's name."""

import functools
import re
import unicodedata
from typing import NamedTuple


class Conversion(NamedTuple):
    unit: str
    scale: float = 1.0
    offset: float = 0.0


# The canonical unit, and the spellings of the same unit after `_normalize_spelling`.
_SPELLINGS = {
    "°C": "°c c cel degc deg.c celsius degreecelsius degreesc degreescelsius",
    "mmHg": "mmhg torr millimetermercurycolumn",
    "/min": "/min 1/min bpm beats/min beats/minute breaths/min insp/min perminute /minute",
    "%": "% percent pct",
    "K/uL": "k/ul k/mcl 10^3/ul 10*3/ul 103/ul 10e3/ul k/mm3 10^3/mm3 10^9/l 10*9/l 109/l 10e9/l /nl",
    "M/uL": "m/ul m/mcl 10^6/ul 10*6/ul 106/ul 10^12/l 10*12/l 1012/l",
    "U/L": "u/l iu/l units/l",
    "ng/mL": "ng/ml ug/l mcg/l",
    "pg/mL": "pg/ml ng/l",
    "mg/L": "mg/l ug/ml mcg/ml",
    "umol/L": "umol/l mcmol/l micromol/l",
    "s": "s sec secs second seconds",
    "kg": "kg kgs kilogram kilograms",
    **{unit: unit.lower() for unit in ("mg/dL", "g/dL", "g/L", "mmol/L", "mEq/L", "mL", "fL", "cm")},
}
_CONVERSIONS = {
    spelling: conversion
    for conversion, spellings in {
        **{Conversion(unit): spellings for unit, spellings in _SPELLINGS.items()},
        Conversion("°C", 5 / 9, -160 / 9): "°f f degf deg.f fahrenheit degreefahrenheit degreesf",
        Conversion("kg", 0.45359237): "lb lbs lb_av pound pounds",
        Conversion("cm", 2.54): "in in_i inch inches",
        Conversion("mmHg", 7.50062): "kpa",
    }.items()
    for spelling in spellings.split()
}
# A pattern for the event's name, the analyte's canonical unit, and the scale from each other unit.
_ANALYTES = (
    (r"glucose", "mg/dL", {"mmol/L": 18.016, "g/L": 100}),
    (r"creatinine|creat", "mg/dL", {"umol/L": 1 / 88.42, "mmol/L": 1000 / 88.42, "mg/L": 0.1}),
    (r"bilirubin|bili", "mg/dL", {"umol/L": 1 / 17.104}),
    (r"bun|urea nitrogen", "mg/dL", {"mmol/L": 2.801}),
    (r"lactate|lactic acid", "mmol/L", {"mg/dL": 1 / 9.008, "mEq/L": 1}),
    (r"cholesterol|hdl|ldl", "mg/dL", {"mmol/L": 38.67}),
    (r"triglycerides?", "mg/dL", {"mmol/L": 88.57}),
    (r"calcium", "mg/dL", {"mmol/L": 4.008, "mEq/L": 2.004}),
    (r"magnesium", "mg/dL", {"mmol/L": 2.431, "mEq/L": 1.2155}),
    (r"phosphate|phosphorus", "mg/dL", {"mmol/L": 3.097}),
    (r"sodium|na|potassium|k|chloride|cl|bicarbonate|hco3|anion gap", "mmol/L", {"mEq/L": 1}),
    (r"ha?emoglobin|hg?b|albumin|total protein", "g/dL", {"g/L": 0.1}),
    (r"crp|c reactive protein", "mg/L", {"mg/dL": 10}),
    (r"troponin\w*", "ng/mL", {"pg/mL": 0.001}),
    (r"weight", "kg", {"g": 0.001}),
    (r"height", "cm", {"m": 100}),
)


def _normalize_spelling(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit.replace("º", "°")).casefold().replace("μ", "u")
    return re.sub(r"[\s\[\]]|^x(?=10)", "", unit)


def is_known_unit(unit: str) -> bool:
    return _normalize_spelling(unit) in _CONVERSIONS


@functools.lru_cache(2**16)
def find_conversion(unit: str, name: str) -> Conversion:
    """Return the conversion of `unit` for the event `name`. An unknown unit is kept, in lower case."""
    conversion = _CONVERSIONS.get(_normalize_spelling(unit), Conversion(" ".join(unit.lower().split())))
    words = re.sub(r"[\W_]+", " ", name.lower())
    for pattern, canonical_unit, scales in _ANALYTES:
        if conversion.unit in scales and re.search(rf"\b({pattern})\b", words):
            return Conversion(canonical_unit, scales[conversion.unit])
    return conversion
