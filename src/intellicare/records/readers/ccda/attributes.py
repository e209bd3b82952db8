"""A statement's dose, route and frequency, or its value, unit and reference range."""

from collections.abc import Callable

from intellicare.records.readers.ccda.values import (
    Element,
    get_attribute,
    get_text,
    read_names,
    read_quantity,
)

type ReferenceResolver = Callable[[str], str]  # from the ID of a narrative element to its text

_HOURS_PER_UNIT = {"s": 1 / 3600, "min": 1 / 60, "h": 1, "d": 24, "wk": 168}
_UNIT_NAMES = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "wk": "weeks", "mo": "months"}
_UNIT_OBSERVATION = "entryRelationship/observation[code/@code='246514001']/value/@code"


def _read_frequency(statement: Element) -> str:
    timing = statement.find("effectiveTime[period]")
    period, unit = read_quantity(None if timing is None else timing.find("period"))
    if timing is None or unit not in _UNIT_NAMES:
        return ""
    try:
        daily_count = 24 / (float(period) * _HOURS_PER_UNIT[unit])
    except ValueError, KeyError, ZeroDivisionError:
        daily_count = 0
    if daily_count == 1:
        return "daily"
    if abs(daily_count * 7 - 1) < 0.001:
        return "weekly"
    # `institutionSpecified` distinguishes "three times a day" from "every 8 hours".
    is_count = timing.get("institutionSpecified") == "true"
    if is_count and 1 < daily_count < 100 and abs(daily_count - round(daily_count)) < 0.05:
        return f"{round(daily_count)} times a day"
    return f"every {period.removesuffix('.0')} {_UNIT_NAMES[unit]}"


def _read_value(element: Element | None, resolve_reference: ReferenceResolver) -> tuple[str, str]:
    """Return the text and unit of a quantity, concept, string or reference to the narrative."""
    value, unit = read_quantity(element)
    if value or element is None:
        return value, unit
    if element.xpath("@unit | low | high | self::*[@*[local-name()='type']='PQ']/translation"):
        return "", ""  # a null quantity, whose only text is its unit
    reference = get_attribute(element, ".//reference", "value").lstrip("#")
    candidates = (
        *read_names(element),
        get_text(element),
        resolve_reference(reference),
        element.get("code", ""),
    )
    return next(filter(None, candidates), ""), ""


def _read_normal_range(statement: Element, resolve_reference: ReferenceResolver) -> str:
    """Return the range that is marked normal, else the first unmarked one."""
    ranges = statement.xpath("referenceRange/observationRange[interpretationCode/@code='N']")
    ranges = ranges or statement.xpath("referenceRange/observationRange[not(interpretationCode/@code)]")
    if not ranges:
        return ""
    value, text = ranges[0].find("value"), ranges[0].find("text")
    if (bounds := read_quantity(value)[0]).strip("0."):  # 0 to 0 stands for unknown
        return bounds
    return _read_value(text, resolve_reference)[0] or (
        "" if bounds else _read_value(value, resolve_reference)[0]
    )


def read_attributes(statement: Element, kind: str, resolve_reference: ReferenceResolver) -> dict[str, str]:
    """Return the non-empty attributes of `statement`, by their column in the mentions table."""
    attributes = {}
    if kind == "medications":
        amount, unit = read_quantity(statement.find("doseQuantity"))
        attributes = {
            "dose": f"{amount} {unit}".strip() if amount.strip("0.") else "",  # 0 stands for unknown
            "route": get_attribute(statement, "routeCode", "displayName"),
            "frequency": _read_frequency(statement),
        }
    elif kind in ("labs", "vitals"):
        value, unit = _read_value(statement.find("value"), resolve_reference)
        attributes = {
            "value": value,
            "unit": value and (unit or str(next(iter(statement.xpath(_UNIT_OBSERVATION)), ""))),
            "range": _read_normal_range(statement, resolve_reference),
        }
    return {name: value for name, value in attributes.items() if value}
