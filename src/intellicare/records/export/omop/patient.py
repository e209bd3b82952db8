"""Converts one patient's documents, mentions and drug eras to CDM rows."""

import datetime
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from intellicare.io.partial_date import format_date
from intellicare.records import output_directory, schema, visits
from intellicare.records.export.omop import cdm, person, results, selection, timing
from intellicare.records.export.omop.cdm import CdmRow
from intellicare.records.export.omop.coding import DOMAINS, ConceptMapper, ConceptMapping, TargetConcept
from intellicare.records.manifest import Manifest
from intellicare.records.row_types import DrugEraRow, MentionRow, ReviewedDocumentRow, Row, ValueRow
from intellicare.records.rules.patient_context import get_period, is_coded
from intellicare.terminology import omop_concepts

_SNIPPET_CONTEXT_LENGTH = 60  # characters on each side of a mention in its snippet
_PATIENT_EXCLUDED = "patient left out"
_MODIFIERS = ("kind", "section", "subject", "dose", "route", "frequency", "value", "unit", "range")


class _DomainTable(NamedTuple):
    table: str
    start: str
    end: str | None


_DOMAIN_TABLES = {
    "Condition": _DomainTable("condition_occurrence", "condition_start_date", "condition_end_date"),
    "Drug": _DomainTable("drug_exposure", "drug_exposure_start_date", "drug_exposure_end_date"),
    "Procedure": _DomainTable("procedure_occurrence", "procedure_date", "procedure_end_date"),
    "Measurement": _DomainTable("measurement", "measurement_date", None),
    "Observation": _DomainTable("observation", "observation_date", None),
}


class OmopExportContext(NamedTuple):
    """The export state that is shared by all patients."""

    coder: ConceptMapper
    id_allocators: defaultdict[str, cdm.IdAllocator]
    model_name: str
    extraction_date: datetime.date
    manifest: Manifest
    uncovered_patients: dict[str, set[str]]  # by task, for the tasks that abstract every drug
    excluded_counts: defaultdict[str, Counter[str]]  # by category, then by reason
    incomplete_counts: Counter[str]


def _format_date(mention: Row, column: str) -> str | None:
    """Return a date in ISO 8601 at its own precision, such as 2011-03."""
    return format_date(mention[column], mention.get(f"{column}_precision")) or None


def _get_modifiers(mention: Row, *extra_columns: str) -> dict[str, Any]:
    return {column: mention[column] for column in (*_MODIFIERS, *extra_columns)}


def _build_domain_columns(mention: MentionRow, domain: str) -> CdmRow:
    if domain == "Drug":
        sig = " ".join(filter(None, (mention[name] for name in ("dose", "route", "frequency"))))
        end = get_period(mention, "end_date")
        return {
            "sig": sig or None,
            "route_concept_id": 0 if mention["route"] else None,
            "route_source_value": mention["route"],
            "verbatim_end_date": end.first if end and end.first == end.last else None,
        }
    if domain == "Measurement":
        return results.parse_value(mention) | results.parse_reference_range(mention)
    if domain == "Observation":
        columns = results.parse_value(mention)
        if columns.pop("operator_concept_id"):  # there is no operator column, so <5 would be stored as 5
            columns["value_as_number"] = None
        if columns["value_as_number"] is None:
            columns["value_as_string"] = mention["value"]
        return columns
    return {}


class PatientRowBuilder:
    """Builds the CDM rows of one patient on construction, and stores them by table in `rows`."""

    def __init__(
        self,
        context: OmopExportContext,
        documents: list[ReviewedDocumentRow],
        mentions: list[MentionRow],
        eras: list[DrugEraRow],
    ) -> None:
        self.rows: defaultdict[str, list[CdmRow]] = defaultdict(list)
        self._context, self._patient_id = context, documents[0]["patient_id"]
        self._person_id = context.id_allocators["person"].allocate_id(self._patient_id)
        current_tasks = context.uncovered_patients.keys() - output_directory.find_outdated_tasks(
            context.manifest, documents
        )
        exclusion_reason = person.find_exclusion_reason(documents)
        documents = list(self._filter_accepted("documents", documents))
        if exclusion_reason:
            context.excluded_counts["patients"][exclusion_reason] += 1
            context.excluded_counts["documents"][_PATIENT_EXCLUDED] += len(documents)
            for table, rows in (("mentions", mentions), ("drug_eras", eras)):
                context.excluded_counts[table][_PATIENT_EXCLUDED] += sum(
                    1 for _ in self._filter_accepted(table, rows)
                )
            return
        self._documents = {document["document_id"]: document for document in documents}
        self._observed_dates: set[datetime.date] = set()
        self._mention_exposures: dict[tuple[str | None, datetime.date, datetime.date], list[CdmRow]] = {}
        self._coded_exposures: defaultdict[str | None, list[list[CdmRow]]] = defaultdict(list)
        self._visits = visits.infer_visits(documents)
        self._visit_ids = self._add_visits()
        self._note_ids = self._add_notes()
        is_complete = any(self._patient_id not in context.uncovered_patients[task] for task in current_tasks)
        self._add_mentions(mentions, selection.DrugUsePeriods(eras, is_complete=is_complete))
        self._add_eras(eras)
        self._add_person()

    def _add_row(self, table: str, row_id: int, row: CdmRow) -> None:
        self.rows[table].append({f"{table}_id": row_id, "person_id": self._person_id} | row)

    def _add_person(self) -> None:
        if not self._observed_dates:
            self._context.excluded_counts["patients"]["no date"] += 1
            return
        self._add_row("person", self._person_id, person.build_person_row(list(self._documents.values())))
        observation_period = {
            "observation_period_start_date": min(self._observed_dates),
            "observation_period_end_date": max(self._observed_dates),
            "period_type_concept_id": omop_concepts.EHR,
        }
        self._add_row("observation_period", self._person_id, observation_period)

    def _add_visits(self) -> dict[visits.Visit, int]:
        document_visits = [
            (self._documents[document_id], visit) for document_id, visit in self._visits.items()
        ]
        admitted = {visit for document, visit in document_visits if document["admitted"] == visit.start}
        discharged = {visit for document, visit in document_visits if document["discharged"] == visit.end}
        summarized = {visit for document, visit in document_visits if document["type"] == "discharge summary"}
        visit_ids: dict[visits.Visit, int] = {}
        previous_visit_id = None
        for visit in sorted(set(self._visits.values())):
            has_known_dates = visit.kind != "inpatient" or (visit in admitted and visit in discharged)
            self._context.incomplete_counts[
                "stays with no admission or discharge date"
            ] += not has_known_dates
            is_unfinished = visit.kind == "inpatient" and visit not in discharged and visit not in summarized
            row = {
                "visit_concept_id": omop_concepts.VISIT_CONCEPT_IDS.get(visit.kind, 0),
                "visit_start_date": visit.start,
                "visit_end_date": visit.end,
                "visit_type_concept_id": omop_concepts.STILL_PATIENT
                if is_unfinished
                else omop_concepts.EHR_NOTE,
                "visit_source_value": visit.kind,
                "preceding_visit_occurrence_id": previous_visit_id,
            }
            visit_ids[visit] = previous_visit_id = self._context.id_allocators["visit"].allocate_id(
                self._patient_id, visit.kind, str(visit.start)
            )
            self._add_row("visit_occurrence", previous_visit_id, row)
            self._observed_dates |= {visit.start, visit.end}
        return visit_ids

    def _add_notes(self) -> dict[str, int]:
        note_ids = {}
        for document_id, document in self._documents.items():
            if not (day := visits.get_document_date(document)):
                self._context.excluded_counts["documents"]["no date"] += 1
                continue
            row = {
                "note_date": day,
                "note_type_concept_id": omop_concepts.EHR_NOTE,
                "note_class_concept_id": 0,
                "note_title": document["type"],
                "note_text": document["text"],
                "encoding_concept_id": omop_concepts.UTF8,
                "language_concept_id": 0,
                "visit_occurrence_id": self._visit_ids[self._visits[document_id]]
                if document_id in self._visits
                else None,
                "note_source_value": document_id,
            }
            note_ids[document_id] = self._context.id_allocators["note"].allocate_id(document_id)
            self._add_row("note", note_ids[document_id], row)
            self._observed_dates.add(day)
        return note_ids

    def _filter_accepted[R: Row](self, table: str, rows: Iterable[R]) -> Iterator[R]:
        for row in rows:
            if row["status"] == schema.ACCEPTED:
                yield row
            else:
                self._context.excluded_counts[table][row["status"]] += 1

    def _assign_row_ids(self, row: ValueRow, coding: ConceptMapping) -> list[tuple[int, TargetConcept]]:
        return [
            (self._context.id_allocators["item"].allocate_id(row["item_id"], index), target)
            for index, target in enumerate(coding.targets)
        ]

    def _build_event_columns(
        self,
        row: ValueRow,
        coding: ConceptMapping,
        target: TargetConcept,
        start: datetime.date,
        end: datetime.date | None,
    ) -> CdmRow:
        """Return the columns that are common to all clinical tables."""
        domain_table, prefix = _DOMAIN_TABLES[target.domain], target.domain.lower()
        event = {
            f"{prefix}_concept_id": target.concept_id,
            f"{prefix}_type_concept_id": omop_concepts.EHR if row["origin"] == "coded" else omop_concepts.NLP,
            f"{prefix}_source_value": coding.get_source_value(target),
            f"{prefix}_source_concept_id": coding.source_id,
            domain_table.start: start,
        }
        if target.value_concept_id:
            event["value_as_concept_id"] = target.value_concept_id
        self._observed_dates.add(start)
        if domain_table.end and (end or target.domain == "Drug"):  # drug_exposure requires an end date
            event[domain_table.end] = end_date = max(end or start, start)
            self._observed_dates.add(end_date)
        return event

    def _add_note_nlp_row(
        self, row_id: int, mention: MentionRow, coding: ConceptMapping, target: TargetConcept
    ) -> None:
        text, start, end = self._documents[mention["document_id"]]["text"], mention["start"], mention["end"]
        is_allergy = selection.is_allergy(mention, text)
        modifiers = _get_modifiers(mention, "vocabulary", "code", "item_id")
        modifiers |= {"negated": mention["negated"] and "true", "allergy": is_allergy and "true"}
        modifiers["status"] = mention.get("entry_status")
        modifiers["value_as_concept_id"] = str(target.value_concept_id or "")
        start_date, end_date = (_format_date(mention, column) for column in ("date", "end_date"))
        system = self._context.model_name if mention["origin"] == "model" else mention["origin"]
        term_exists = not (mention["negated"] or is_allergy) and mention["subject"] in (None, "patient")
        row = {
            "note_nlp_id": row_id,
            "note_id": self._note_ids[mention["document_id"]],
            "section_concept_id": 0,
            "snippet": text[max(start - _SNIPPET_CONTEXT_LENGTH, 0) : end + _SNIPPET_CONTEXT_LENGTH],
            "offset": str(start),
            "lexical_variant": mention["text"],
            "note_nlp_concept_id": target.concept_id,
            "note_nlp_source_concept_id": coding.source_id,
            "nlp_system": f"IntelliCare, {system}",
            "nlp_date": self._context.extraction_date,
            "term_exists": "Y" if term_exists else "N",
            "term_temporal": f"{start_date or ''}/{end_date}" if end_date else start_date,
            "term_modifiers": "; ".join(
                f"{name}={value.replace(';', ',')}" for name, value in modifiers.items() if value
            ),
        }
        self.rows["note_nlp"].append(row)

    def _add_mentions(self, mentions: list[MentionRow], drug_use: selection.DrugUsePeriods) -> None:
        seen_events: set[tuple] = set()
        # Sort the most detailed mentions first, so that deduplication drops the less detailed ones.
        for mention in sorted(
            self._filter_accepted("mentions", mentions),
            key=lambda row: (
                -sum(map(bool, _get_modifiers(row).values())),
                row["origin"] != "coded",
                not (row["date"] and row["end_date"]),
            ),
        ):
            document_id = mention["document_id"]
            if document_id not in self._documents:
                self._context.excluded_counts["mentions"]["header not accepted"] += 1
                continue
            document, visit = self._documents[document_id], self._visits.get(document_id)
            coding = self._context.coder.map_row(mention, DOMAINS[mention["kind"]])
            identified_targets = self._assign_row_ids(mention, coding)
            if document_id in self._note_ids:
                self._add_note_nlp_row(identified_targets[0][0], mention, coding, identified_targets[0][1])
            day = timing.get_event_date(mention, document, visit)
            visit_id = self._visit_ids[visit] if visit and timing.is_during_visit(mention, visit) else None
            # Every later document repeats a coded medication, each in its own visit.
            is_coded_drug = mention["kind"] == "medications" and is_coded(mention)
            event_key = (mention["kind"], coding.source_value.lower(), coding.source_id, day, visit_id)
            event_keys = [event_key, (*event_key[:-1], "coded")] if is_coded_drug else [event_key]
            amount = (mention["value"] or mention["dose"], mention["end_date"])
            reason = selection.find_exclusion_reason(mention, document["text"], day, drug_use)
            if reason or day is None or any((key, amount) in seen_events for key in event_keys):
                self._context.excluded_counts["mentions"][reason or "repeated"] += 1
                continue
            seen_events.update(itertools.product(event_keys, (amount, (amount[0], None), (None, None))))
            for row_id, target in identified_targets:
                row = self._build_event_columns(mention, coding, target, day, mention["end_date"])
                row |= _build_domain_columns(mention, target.domain) | {"visit_occurrence_id": visit_id}
                self._add_row(_DOMAIN_TABLES[target.domain].table, row_id, row)
            if all(target.domain == "Drug" for target in coding.targets):
                exposures = self.rows["drug_exposure"][-len(identified_targets) :]
                self._mention_exposures[mention["drug"], day, exposures[0]["drug_exposure_end_date"]] = (
                    exposures
                )
                if is_coded_drug:
                    self._coded_exposures[mention["drug"]].append(exposures)

    def _extend_coded_exposures(
        self, drug: str | None, start: datetime.date, end: datetime.date
    ) -> list[CdmRow] | None:
        """Extend the coded exposures of `drug` to cover the era from `start` to `end`.

        Return the first group of exposures, or None if none begins at `start` or none can be extended.
        """
        start_column, end_column = "drug_exposure_start_date", "drug_exposure_end_date"
        groups = sorted(
            (group for group in self._coded_exposures[drug] if start <= group[0][start_column] <= end),
            key=lambda group: group[0][start_column],
        )
        if not groups or groups[0][0][start_column] != start:
            return None
        if max(group[0][end_column] for group in groups) < end:
            # The last exposure with no stated end lasts until the era's end.
            open_groups = [group for group in groups if not group[0]["verbatim_end_date"]]
            if not open_groups:
                return None
            for exposure in open_groups[-1]:
                exposure[end_column] = end
        self._observed_dates.add(end)
        self._coded_exposures[drug].remove(groups[0])
        return groups[0]

    def _add_era_exposures(self, era: DrugEraRow, start: datetime.date, end: datetime.date) -> list[int]:
        """Return the era's ids, which its exposures have too.

        The exposures of a mention with the same drug and dates, or of the coded entry that starts the era,
        are reused and take the era's ids.
        """
        coding = self._context.coder.map_row(era, "Drug")
        identified_targets = self._assign_row_ids(era, coding)
        exposures = self._mention_exposures.pop((era["drug"], start, end), None)
        exposures = exposures or self._extend_coded_exposures(era["drug"], start, end)
        if exposures is None:
            for row_id, target in identified_targets:
                drug_target = target._replace(domain="Drug", value_concept_id=None)
                self._add_row(
                    "drug_exposure", row_id, self._build_event_columns(era, coding, drug_target, start, end)
                )
            exposures = self.rows["drug_exposure"][-len(identified_targets) :]
        for exposure, (row_id, _) in zip(exposures, identified_targets, strict=False):
            exposure["drug_exposure_id"] = row_id
        for exposure in exposures:
            exposure["stop_reason"] = era["stop_reason"]
            if (
                era["end_is_true"]
                and era["end_precision"] == "day"
                and exposure["drug_exposure_end_date"] == end
            ):
                exposure["verbatim_end_date"] = era["end"]
        return [row_id for row_id, _ in identified_targets]

    def _add_eras(self, eras: list[DrugEraRow]) -> None:
        """Add `eras`, each with exposures, because `drug_era` has no drug name or stop reason column."""
        accepted_eras = list(self._filter_accepted("drug_eras", eras))
        dated_eras = sorted(
            ((era["start"], era) for era in accepted_eras if era["start"]), key=lambda pair: pair[0]
        )
        self._context.excluded_counts["drug_eras"]["no date"] += len(accepted_eras) - len(dated_eras)
        latest_eras: dict[int | str, CdmRow] = {}  # by ingredient
        for start, era in dated_eras:
            end = max(era["end"] or start, start)
            row_ids = iter(self._add_era_exposures(era, start, end))
            for target in self._context.coder.get_ingredients(era["drug"]) or [TargetConcept(0, "Drug")]:
                key = target.concept_id or target.ingredient or era["drug"]
                previous_era = latest_eras.get(key)
                row_id = next(row_ids, 0) or self._context.id_allocators["item"].allocate_id(
                    era["item_id"], key
                )
                if (
                    previous_era and start <= previous_era["drug_era_end_date"]
                ):  # the CDM's eras never overlap
                    previous_era["drug_era_end_date"] = max(previous_era["drug_era_end_date"], end)
                    previous_era["drug_exposure_count"] += 1
                    continue
                row = {
                    "drug_concept_id": target.concept_id,
                    "drug_era_start_date": start,
                    "drug_era_end_date": end,
                }
                self._add_row("drug_era", row_id, row | {"drug_exposure_count": 1})
                latest_eras[key] = self.rows["drug_era"][-1]
