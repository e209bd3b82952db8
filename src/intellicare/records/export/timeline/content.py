"""Converts one patient's rows to the sections, lanes and items that page.js renders.

An item has the keys `status` (absent for an accepted document), `when` and `facts` (display text), and
`quotations`. A dated item also has `days`, its first and last possible day. A lane has `name`, `note` and
`items`.
"""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from intellicare.records import schema
from intellicare.records.export.timeline.excerpts import ExcerptBuilder
from intellicare.records.row_types import (
    DocumentRow,
    DrugEraRow,
    MentionRow,
    ReviewedDocumentRow,
    Row,
)
from intellicare.records.rules.patient_context import is_coded

TimelineItem = dict[str, Any]
LaneEntry = tuple[str, str, str, TimelineItem]  # section id, lane name, lane note, item

_MENTION_DATE_NOTE = "A coded entry is at its own date, and free text at the date of its document."
SECTIONS = {
    "eras": ("Drug eras", ""),
    "events": ("Events", ""),
    "attributes": ("Attributes", ""),
    "documents": ("Visits and documents", ""),
    "measurements": ("Measurements", "Each test and unit has its own scale."),
    "conditions": ("Conditions", _MENTION_DATE_NOTE),
    "procedures": ("Procedures", _MENTION_DATE_NOTE),
    "medications": ("Medications named", "A drug may be named without having been taken."),
    "undated": ("Undated", "No document dates these, so they are not drawn."),
    "others": ("Negated, or about someone else", "These are not findings of the patient."),
}
# A comma may separate thousands or decimals, and "<0.5" is a bound, so such values are not plotted.
_NUMBER = r"[-+]?(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})"
_MEASUREMENT_PATTERN = re.compile(rf"({_NUMBER})|(\d{{2,3}}) ?/ ?(\d{{2,3}})")


def _format_date(day: date | None, precision: str | None = None) -> str:
    if day is None:
        return ""
    month = f"{calendar.month_abbr[day.month]} {day.year}"
    return {"year": str(day.year), "month": month}.get(precision or "", f"{day.day} {month}")


def _get_day_range(day: date, precision: str | None = None) -> list[int]:
    """Return the first and last day of the period at `precision`, in days since 1970-01-01."""
    month_end = day.replace(day=calendar.monthrange(day.year, day.month)[1])
    last = {"year": day.replace(month=12, day=31), "month": month_end}.get(precision or "", day)
    return [(bound - date(1970, 1, 1)).days for bound in (day, last)]


def _build_date_fields(day: date | None, precision: str | None = None) -> TimelineItem:
    return (
        {"when": _format_date(day, precision), "days": _get_day_range(day, precision)}
        if day
        else {"when": "No date"}
    )


def _format_details(**values: object) -> list[str]:
    return [f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in values.items() if value]


def _join_nonempty(*parts: str | None, separator: str = " ") -> str:
    return separator.join(part for part in parts if part)


def _build_value_item(
    spec: schema.ValueSpec[Any], row: Row, excerpts: ExcerptBuilder, **details: object
) -> TimelineItem:
    provenance = _format_details(
        code=row.get("code") and _join_nonempty(row["vocabulary"], row["code"], row["concept_name"]),
        origin=row["origin"],
        confidence=row["confidence"] is not None and f"{row['confidence']:.2f}",
        flagged="; ".join(row["reasons"] or ()),
    )
    spans = spec.get_spans(row)
    return {
        "status": row["status"],
        "facts": _format_details(**details) + provenance,
        "quotations": excerpts.add_spans(spans),
    }


def _build_era_entry(row: DrugEraRow, excerpts: ExcerptBuilder) -> LaneEntry:
    start, end = (
        _format_date(row["start"], row["start_precision"]),
        _format_date(row["end"], row["end_precision"]),
    )
    start_label = (
        f"{'started' if row['start_is_true'] else 'first known use'} {start}" if start else "start unknown"
    )
    if end and row["end_is_true"]:
        end_label = f"stopped {end}"
    else:
        end_label = _join_nonempty(
            end and f"last known use {end}", "stopped, date unknown" if row["stopped"] else "", separator="; "
        )
    reason = row["stop_reason"] and f"reason: “{row['stop_reason']}”"
    item = _build_value_item(schema.DRUG_ERA_SPEC, row, excerpts, task=row["task"]) | {
        "when": _join_nonempty(start_label, end_label, reason, separator="; ")
    }
    endpoints: dict[str, TimelineItem] = {
        side: {"days": _get_day_range(day, precision), "true": bool(is_true)}
        for side, day, precision, is_true in (
            ("start", row["start"], row["start_precision"], row["start_is_true"]),
            ("end", row["end"], row["end_precision"], row["end_is_true"]),
        )
        if day
    }
    if days := [day for side in endpoints.values() for day in side["days"]]:
        item |= endpoints | {"days": [min(days), max(days)]}
    return "eras", row["drug"] or "", "", item


def _build_abstracted_entry(spec: schema.ValueSpec[Any], row: Row, excerpts: ExcerptBuilder) -> LaneEntry:
    item = _build_value_item(spec, row, excerpts, task=row["task"]) | _build_date_fields(
        row["date"], row["date_precision"]
    )
    return spec.name, row["concept"] or row["task"] or "", row.get("value") or "", item


def _parse_measurement(value: str, unit: str) -> tuple[list[float], str]:
    """Return the numbers in `value` (two for a blood pressure, none if it is not numeric) and the unit."""
    unit = unit or ("%" if value.endswith("%") else "")
    match = _MEASUREMENT_PATTERN.fullmatch(value.removesuffix(unit).strip())
    return [float(number) for number in match.groups() if number] if match else [], unit


def _build_mention_entry(row: MentionRow, document: DocumentRow, excerpts: ExcerptBuilder) -> LaneEntry:
    details = {name: row[name] for name in ("dose", "route", "frequency", "range", "section")}
    end = _format_date(row["end_date"], row.get("end_date_precision"))
    item = _build_value_item(
        schema.MENTION_SPEC, row, excerpts, **details, status=row.get("entry_status"), ended=end
    )
    if row["date"] or is_coded(row):
        item |= _build_date_fields(row["date"], row.get("date_precision"))
    else:
        item |= _build_date_fields(document.get("date") or document.get("admitted"))
    name = " ".join((row["drug"] or row["concept_name"] or row["text"] or "").split())
    subject_label = {"family": "a relative's", "other": "someone else's"}.get(row["subject"])
    if row["negated"] or subject_label:
        return (
            "others",
            name,
            _join_nonempty("negated" if row["negated"] else "", subject_label, separator=", "),
            item,
        )
    if row["kind"] not in ("labs", "vitals"):
        return row["kind"], name, "", item
    value = (row["value"] or "").strip()
    numbers, unit = _parse_measurement(value, row["unit"] or "")
    item["value"] = _join_nonempty(value.removesuffix(unit).strip(), unit) if value else ""
    if numbers:
        return "measurements", name, unit or "no unit", item | {"numbers": numbers}
    return "measurements", name, "not plotted" if value else "no result", item


def _build_document_entry(row: ReviewedDocumentRow, prefix: list[int]) -> LaneEntry:
    details = _format_details(
        **{name: row[name] for name in ("provider", "specialty", "facility")},
        **{name: _format_date(row[name]) for name in ("admitted", "discharged")},
        OCR_confidence=row["ocr_confidence"] is not None and f"{row['ocr_confidence']:.2f}",
    )
    item = {"facts": details, "quotations": [prefix]} | _build_date_fields(
        row["date"] or row["admitted"] or row["discharged"]
    )
    if row["status"] != schema.ACCEPTED:
        item["status"] = row["status"]
    if row["admitted"] and row["discharged"]:
        stay_days = sorted(_get_day_range(day)[0] for day in (row["admitted"], row["discharged"]))
        item |= {
            "when": f"{_format_date(row['admitted'])} to {_format_date(row['discharged'])}",
            "days": stay_days,
        }
    return "documents", row["type"] or "document", row["visit_type"] or "", item


def _group_into_lanes(entries: list[LaneEntry]) -> Iterator[tuple[str, TimelineItem]]:
    lanes: dict[tuple[object, ...], TimelineItem] = {}
    for index, (section, name, note, item) in enumerate(entries):
        if "days" not in item and section != "others":
            section, note = "undated", _join_nonempty(SECTIONS[section][0].lower(), note, separator=", ")
        # Each era gets its own lane, so that overlapping eras remain visible.
        key = (section, name.casefold(), note.casefold(), "numbers" in item, section == "eras" and index)
        lanes.setdefault(key, {"name": name, "note": note, "items": []})["items"].append(item)
    for lane_key, lane in lanes.items():
        lane["items"].sort(key=lambda item: item.get("days", []))
        yield str(lane_key[0]), lane


def _sort_lanes(section: str, lanes: list[TimelineItem]) -> list[TimelineItem]:
    """Sort era lanes by each drug's first use; other lanes numeric first, then by descending item count."""
    if section != "eras":
        return sorted(lanes, key=lambda lane: ("numbers" not in lane["items"][0], -len(lane["items"])))
    lanes, rank_by_drug = sorted(lanes, key=lambda lane: lane["items"][0]["days"]), dict[str, int]()
    for lane in lanes:
        rank_by_drug.setdefault(lane["name"], len(rank_by_drug))
    return sorted(lanes, key=lambda lane: rank_by_drug[lane["name"]])


def format_demographics(documents: list[ReviewedDocumentRow]) -> list[str]:
    """Return the patient's birth date, sex and document count. Conflicting values are all listed."""
    retained_documents = [row for row in documents if row["status"] != schema.SUPPRESSED]
    birth_dates = sorted({row["born"] for row in retained_documents if row["born"]})
    sexes = sorted({row["sex"] for row in retained_documents if row["sex"]})
    years = {row.get("birth_year") for row in retained_documents if not row["born"]} - {
        None,
        *(day.year for day in birth_dates),
    }
    birth_labels = [*map(_format_date, birth_dates), *sorted(map(str, years))]
    return _format_details(born=" or ".join(birth_labels), sex=" or ".join(sexes), documents=len(documents))


def build_content(documents: list[ReviewedDocumentRow], rows: Mapping[str, list[Any]]) -> dict[str, Any]:
    """Return the JSON data of a page. `rows` are one patient's values by table name."""
    documents = sorted(documents, key=lambda row: row["date"] or row["admitted"] or date.max)
    documents_by_id, excerpts = {row["document_id"]: row for row in documents}, ExcerptBuilder(documents)
    prefixes = [excerpts.add_prefix(index) for index in range(len(documents))]
    entries = [
        *map(_build_document_entry, documents, prefixes, strict=True),
        *(_build_era_entry(row, excerpts) for row in rows["drug_eras"]),
        *(
            _build_abstracted_entry(spec, row, excerpts)
            for spec in (schema.EVENT_SPEC, schema.ATTRIBUTE_SPEC)
            for row in rows[spec.name]
        ),
        *(
            _build_mention_entry(row, documents_by_id.get(row["document_id"], {}), excerpts)
            for row in rows["mentions"]
        ),
    ]
    lanes = defaultdict(list)
    for section, lane in _group_into_lanes(entries):
        lanes[section].append(lane)
    return {
        "sections": [
            {"id": name, "title": title, "note": note, "lanes": _sort_lanes(name, lanes[name])}
            for name, (title, note) in SECTIONS.items()
            if name in lanes
        ],
        "documents": [
            {
                "title": _join_nonempty(row["type"], _format_date(row["date"]), row["file"], separator=" · "),
                "pieces": pieces,
            }
            | {"whole": prefix[5] == len(pieces)}
            for row, prefix, pieces in zip(documents, prefixes, excerpts.split_segments(), strict=True)
        ],
    }
