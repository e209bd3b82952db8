"""Parsing of amounts in document text, and unit conversion."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    factor: float
    offset: float = 0  # added before the factor


# dimension -> spellings (without spaces, dots or brackets) -> factor to the dimension's base unit
_FACTORS: dict[str, dict[str, float]] = {
    "mass": {
        "mg mgs milligram milligrams": 1,
        "ug mcg microgram micrograms": 1e-3,
        "g gm gram grams": 1e3,
        "kg kgs kilogram kilograms": 1e6,
        "lb lbs lb_av pound pounds": 453_592.37,
        "oz oz_av": 28_349.52,
    },
    "length": {"cm": 1, "mm": 0.1, "m meters metres": 100, 'in in_i inch inches "': 2.54, "ft feet '": 30.48},
    "temperature": {"c cel degc celsius degreesc degreescelsius": 1},
    "pressure": {"mmhg": 1, "kpa": 7.50062},
    "rate": {"/min bpm beats/min beats/minute breaths/min breaths/minute /minute perminute": 1},
    "percent": {"% percent": 1},
    "mass concentration": {"mg/dl": 1, "g/dl gm/dl": 1e3, "g/l": 100, "mg/l ug/ml mcg/ml": 0.1},
    "molar concentration": {"mmol/l": 1, "umol/l": 1e-3},
    "equivalents": {"meq/l": 1},
    "molar ratio": {"mmol/mol": 1},
    "activity": {"u iu unit units": 1},
    "activity concentration": {"u/l iu/l units/l": 1, "ukat/l": 60},
    "count": {
        "10*9/l 10^9/l x10^9/l 109/l x109/l 10*3/ul 10^3/ul x10^3/ul x10e3/ul k/ul k/mm3": 1,
        "/ul /mm3 cells/ul cells/mm3": 1e-3,
    },
}
_FAHRENHEIT = ("f", "degf", "fahrenheit", "degreesf", "degreesfahrenheit")
_UNIT_ATOM = re.compile(
    r"(?:[kdcmunpf]?(?:g|l|m|mol|eq|osm|osmol|i?u|units?|kat|s|pa|cal)|x?10[*^e]?|min(?:ute)?s?|hr?|d|days?"
    r"|dose|cells|copies|beats|breaths|[mc]mh2o|hpf|lpf|%|)\d*|[\d.]+(?:m2|hr?|m?l|g)"
)
# A comma before three digits is a thousands separator; any other comma is a decimal separator.
_AMOUNT = re.compile(r"([1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d))|(\d*[.,]?\d+(?:[eE][-+]?\d{1,2}(?![\d/]))?)")


@functools.cache
def _build_unit_table() -> dict[str, Unit]:
    return dict.fromkeys(_FAHRENHEIT, Unit("temperature", 5 / 9, -32)) | {
        name: Unit(dimension, factor)
        for dimension, factors in _FACTORS.items()
        for names, factor in factors.items()
        for name in names.split()
    }


@functools.lru_cache(4096)
def parse_unit(spelling: str) -> Unit:
    """Return the unit for `spelling`. An unlisted one is its own dimension and converts only to itself."""
    name = re.sub(r"[\s.\[\]°()]", "", unicodedata.normalize("NFKC", spelling).lower()).replace("μ", "u")
    return _build_unit_table().get(name, Unit(name, 1))


def is_known_unit(parsed_unit: Unit) -> bool:
    return parsed_unit.dimension in _FACTORS


def find_intended_spelling(spelling: str) -> str | None:
    """Return the listed unit that `spelling` misspells, or None if it is well-formed or resembles none."""
    parsed = parse_unit(spelling)
    if is_known_unit(parsed) or all(map(_UNIT_ATOM.fullmatch, parsed.dimension.split("/"))):
        return None
    return next(iter(difflib.get_close_matches(parsed.dimension, _build_unit_table(), 1, 0.8)), None)


def list_candidate_units(names: Iterable[str]) -> list[str]:
    """Return the possible units of a unitless number: `names` and their customary alternatives."""
    alternatives = {"c": ["f"], "kg": ["lb"], "cm": ["in", "m"], "10^9/l": ["/ul"], "g/dl": ["g/l"]}
    return [candidate for name in names for candidate in (name, *alternatives.get(name.lower(), ()))]


def convert_amount(number: float, source: Unit, target: Unit) -> float:
    return (number + source.offset) * source.factor / target.factor - target.offset


def parse_amounts(text: str) -> list[tuple[float, str]]:
    """Return the first (number, unit) in `text`, or both for a range or a pair (10-20 mg, 120/80)."""
    first_match = _AMOUNT.search(text)
    if first_match is None:
        return []
    matches = [first_match]
    separator = re.compile(r"\s*(?:[-\u2013/]|to)\s*").match(text, first_match.end())
    if separator and (second_match := _AMOUNT.match(text, separator.end())):
        matches.append(second_match)
    suffix = text[matches[-1].end() :].strip()
    # "20 mg daily" is in mg, but "5 mg / kg" and "5 mg per kg" are not.
    unit_match = re.match(r"[^\s,;\d]*", re.sub(r"\s*(?:/|\bper\b)\s*", "/", suffix))
    unit_name = suffix if is_known_unit(parse_unit(suffix)) or unit_match is None else unit_match[0]
    numbers = [match[1].replace(",", "") if match[1] else match[2].replace(",", ".") for match in matches]
    return [(float(number), unit_name) for number in numbers]
