"""Readers of HL7 data types. Any element may be missing or have only a `nullFlavor`."""

from lxml import etree

from intellicare.records.readers import plain

type Element = etree._Element

_NULL_FLAVOR_SYSTEM = "2.16.840.1.113883.5.1008"
_VOCABULARIES = {
    f"2.16.840.1.113883.{root}": name
    for root, name in {
        "6.96": "SNOMED",
        "6.88": "RxNorm",
        "6.1": "LOINC",
        "6.90": "ICD10CM",
        "6.3": "ICD10",
        "6.4": "ICD10PCS",
        "6.103": "ICD9CM",
        "6.104": "ICD9Proc",
        "6.12": "CPT4",
        "6.285": "HCPCS",
        "6.69": "NDC",
        "12.292": "CVX",
        "6.59": "CVX",
    }.items()
}


def normalize_whitespace(text: str | None) -> str:
    return " ".join(plain.normalize_text(text or "").split())


def get_text(element: Element | None) -> str:
    return "" if element is None else normalize_whitespace(" ".join(element.itertext()))


def get_attribute(element: Element | None, path: str, name: str) -> str:
    target = None if element is None else element.find(path)
    return "" if target is None else normalize_whitespace(target.get(name))


def get_data_type(element: Element) -> str:
    """Return the `xsi:type` of `element` without its namespace prefix."""
    return normalize_whitespace(element.get("{http://www.w3.org/2001/XMLSchema-instance}type")).rpartition(
        ":"
    )[2]


def read_codes(concept: Element) -> list[tuple[str, str]]:
    """Return the (OMOP vocabulary_id, code) of `concept` and its translations, without local codes."""
    pairs = (
        (
            _VOCABULARIES.get(normalize_whitespace(code_element.get("codeSystem")), ""),
            normalize_whitespace(code_element.get("code")),
        )
        for code_element in (concept, *concept.findall("translation"))
    )
    return list(dict.fromkeys(pair for pair in pairs if all(pair) and pair[1].lower() != "null"))


def read_names(concept: Element) -> list[str]:
    display_names = [
        ""
        if code_element.get("codeSystem") == _NULL_FLAVOR_SYSTEM
        else normalize_whitespace(code_element.get("displayName"))
        for code_element in (concept, *concept.findall("translation"))
    ]
    candidates = (display_names[0], get_text(concept.find("originalText")), *display_names[1:])
    return [name for name in candidates if name.lower() not in ("", "null")]


def _read_scalar(element: Element | None) -> tuple[str, str]:
    """Return a number and its unit. A quantity whose unit is not UCUM is held in `translation`."""
    if element is None:
        return "", ""
    value, unit = normalize_whitespace(element.get("value")), normalize_whitespace(element.get("unit"))
    translation = element.find("translation[@value]" if not value else "translation")
    if translation is not None and (not value or (not unit and translation.get("value", value) == value)):
        value = value or normalize_whitespace(translation.get("value"))
        unit = get_text(translation.find("originalText")) or normalize_whitespace(translation.get("code"))
    return value, unit if value and unit.lower() not in ("1", "null") else ""  # 1 is UCUM for no unit


def _read_range(element: Element) -> tuple[str, str]:
    (low, low_unit), (high, high_unit) = _read_scalar(element.find("low")), _read_scalar(element.find("high"))
    if low and high and low_unit and high_unit and low_unit != high_unit:
        return f"{low} {low_unit} to {high} {high_unit}", ""
    unit = low_unit or high_unit or normalize_whitespace(element.get("unit"))
    if low and high:
        separator = " to " if "-" in low + high else "-"
        return low if low == high else f"{low}{separator}{high}", unit
    if not low and not high:
        return "", ""
    is_inclusive = get_attribute(element, "low" if low else "high", "inclusive") != "false"
    return (">" if low else "<") + ("=" if is_inclusive else "") + (low or high), unit


def _read_ratio(element: Element) -> tuple[str, str]:
    numerator, denominator = (_read_scalar(element.find(path)) for path in ("numerator", "denominator"))
    if not numerator[0] or not denominator[0]:
        return "", ""
    if not numerator[1] and not denominator[1]:
        return f"{numerator[0]}:{denominator[0]}", ""
    return f"{' '.join(numerator).strip()}/{' '.join(denominator).strip()}", ""


def read_quantity(element: Element | None) -> tuple[str, str]:
    """Return a number, inequality, range or ratio as text, and its unit. Both are empty if there is none."""
    if element is None:
        return "", ""
    forms = (
        _read_scalar(element),
        _read_range(element),
        _read_scalar(element.find("center")),
        _read_ratio(element),
    )
    return next((form for form in forms if form[0]), ("", ""))
