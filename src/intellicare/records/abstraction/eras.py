"""Assembly of drug eras from the assertions about one drug."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from intellicare.io.partial_date import PartialDate
from intellicare.records.abstraction import assertions, ordering
from intellicare.records.abstraction.assertions import Assertion
from intellicare.records.row_types import DrugEraRow

TWO_STARTS = "documents give it more than one start"
TWO_STOPS = "documents give it more than one end"
COPIED_START = "this restart is worded like an earlier start, so it may have been copied forward"
UNDOCUMENTED_RESTART = "the drug is taken again after a stop, but no document tells of a restart"
STALE_STOP = "what ends it may be telling of an earlier era's stop"
LONG_GAP = "no document tells of it for over two years, so these may be separate courses"
PLANNED_END = "its end was only planned"
IMPRECISE_END = "it ended at an unknown time in the year in which it began"

_MAX_GAP = datetime.timedelta(730)
_MAX_PLANNED_DURATION = datetime.timedelta(30)  # a shorter course is assumed to have been completed
_PAUSE_PHRASE = re.compile(r"\b(?:hold|held|paus|suspend)", re.I)
_RESTART_PHRASE = re.compile(
    r"\b(?:re-?(?:start|sum|initiat|introduc|challeng|instat|instit)|back on\b|again\b)", re.I
)


@dataclass
class _Era:
    start: PartialDate | None
    start_is_true: bool
    end: PartialDate | None  # until it is stopped, the last known use
    end_is_true: bool = False
    stopped: bool = False
    stop: Assertion | None = None  # the source of a true `end`
    evidence: list[Assertion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def to_row(self) -> DrugEraRow:
        is_end_vague = (
            self.start and self.end and self.end.precision == "year" and self.end.date < self.start.date
        )
        endings = sorted(self.evidence, key=lambda assertion: assertion.event != "stop")
        return {
            **assertions.build_evidence_columns(
                self.evidence, [*self.warnings, IMPRECISE_END] if is_end_vague else self.warnings
            ),
            "start": self.start.date if self.start else None,
            "start_precision": self.start.precision if self.start else None,
            "start_is_true": self.start_is_true,
            "end": self.end.date if self.end else None,
            "end_precision": self.end.precision if self.end else None,
            "end_is_true": self.end_is_true,
            "stopped": self.stopped,
            "stop_reason": next(
                (assertion.stop_reason for assertion in endings if assertion.stop_reason), None
            ),
        }


class _EraBuilder:
    def __init__(self) -> None:
        self.eras: list[_Era] = []
        self.pause_date: datetime.date | None = None  # document date of the last stop, if it was a pause
        self.first_seen_dates: dict[str, datetime.date | None] = {}  # snippet text -> first document date

    @property
    def current_era(self) -> _Era | None:
        return self.eras[-1] if self.eras and not self.eras[-1].stopped else None

    def check_copied(self, assertion: Assertion) -> bool:
        return (
            self.first_seen_dates.setdefault(assertion.snippet.text, assertion.document_date)
            != assertion.document_date
        )

    def _is_restart(self, assertion: Assertion) -> bool:
        """Return whether the document that codes the last era's end also codes current use in `assertion`."""
        stop = self.eras[-1].evidence[-1]
        is_coded = not assertion.answer and not stop.answer
        return (
            is_coded and not assertion.is_date_stated and stop.snippet.document is assertion.snippet.document
        )

    def handle_start(self, assertion: Assertion) -> _Era:
        era, last_era = self.current_era, self.eras[-1] if self.eras else None
        if (
            last_era
            and last_era.end_is_true
            and last_era.end == assertion.date
            and assertion.date
            and assertion.date.precision == "day"
        ):
            # Stopped and started on one day: a change of dose or of product.
            last_era.evidence = [member._replace(stop_reason=None) for member in last_era.evidence]
            last_era.stopped = last_era.end_is_true = False
            return last_era
        is_copied = self.check_copied(assertion)
        if era and (is_copied or not _RESTART_PHRASE.search(assertion.snippet.text)):
            if not is_copied:
                era.warnings.append(TWO_STARTS)
            return self.handle_taking(assertion) or era
        if era:
            era.stopped = True
        warnings = [COPIED_START] if is_copied and assertion.answer else []
        self.eras.append(_Era(assertion.date, True, assertion.date, warnings=warnings))
        return self.eras[-1]

    def handle_taking(self, assertion: Assertion) -> _Era | None:
        is_copied = self.check_copied(assertion)
        # A coded entry without a start must not be given the date of its document.
        start = assertion.date if assertion.answer or assertion.is_date_stated else None
        if era := self.current_era:
            era.start = era.start or start
            last_date = era.evidence[-1].document_date
            if (
                last_date
                and era.end
                and assertion.date
                and assertion.date.date - max(last_date, era.end.last_day) > _MAX_GAP
            ):
                era.warnings.append(LONG_GAP)
            era.end = max(era.end, assertion.date) if era.end and assertion.date else assertion.date
            return era
        if (
            self.eras
            and (is_copied or assertion.is_contradicted or assertion.snippet.section == "medications")
            and not self._is_restart(assertion)
        ):
            if self.pause_date and self.pause_date != assertion.document_date:
                self.eras[-1].warnings.append(UNDOCUMENTED_RESTART)
            return None  # lists and paragraphs are carried forward long after a drug was stopped
        self.eras.append(
            _Era(start, False, assertion.date, warnings=[UNDOCUMENTED_RESTART] if self.eras else [])
        )
        return self.eras[-1]

    def handle_off(self, assertion: Assertion) -> _Era:
        if not self.eras:
            self.eras.append(_Era(None, False, None))
        elif (
            self.current_era
            and len(self.eras) > 1
            and assertion.answer
            and (assertion.event == "off" or self.check_copied(assertion))
        ):
            self.current_era.warnings.append(STALE_STOP)
        self.pause_date = assertion.document_date if _PAUSE_PHRASE.search(assertion.snippet.text) else None
        self.eras[-1].stopped = True
        return self.eras[-1]

    def handle_stop(self, assertion: Assertion) -> _Era:
        era = self.handle_off(assertion)
        # An undated stop has its document's date, which is exact only if no earlier document reports a stop.
        is_dated = assertion.is_date_stated or not any(
            member.event == "stop"
            and member.document_date
            and assertion.date
            and member.document_date < assertion.date.date
            for member in era.evidence
        )
        if not era.end_is_true:
            era.end, era.end_is_true, era.stop = assertion.date, True, assertion
            if (
                assertion.date
                and assertion.document_date
                and assertion.date.date - assertion.document_date > _MAX_PLANNED_DURATION
            ):
                era.warnings.append(PLANNED_END)
        elif not self.check_copied(assertion):
            era.warnings.append(TWO_STOPS)
            if era.stop and assertion.imprecision < era.stop.imprecision and is_dated:
                era.end, era.stop = assertion.date, assertion
        self.check_copied(assertion)
        return era


def assemble_eras(drug_assertions: list[Assertion]) -> list[DrugEraRow]:
    """Return a DRUG_ERAS row for each era that `drug_assertions` imply, in chronological order."""
    builder, pending = _EraBuilder(), ordering.group_assertions(drug_assertions)[::-1]
    handlers: dict[str, Callable[[Assertion], _Era | None]] = {
        "start": builder.handle_start,
        "taking": builder.handle_taking,
        "off": builder.handle_off,
        "stop": builder.handle_stop,
    }
    while pending:
        assertion = (group := pending.pop())[0]
        if assertion.event == "start" and builder.current_era:
            # "Stopped in March" may precede "restarted on 20 March".
            index = next(
                (index for index in range(len(pending))[::-1] if pending[index][0].event == "stop"), None
            )
            if index is not None and pending[index][0].is_near(assertion):
                pending.insert(index, group)
                continue
        if era := handlers[assertion.event](assertion):
            era.evidence += group
    if undated := [
        assertion for assertion in drug_assertions if not assertion.date and not assertion.document_date
    ]:
        # Undated assertions cannot be ordered, so they are attached to the last era for review.
        builder.eras = builder.eras or [_Era(None, False, None, stopped=undated[-1].event in ("stop", "off"))]
        builder.eras[-1].evidence += undated
    return [era.to_row() for era in builder.eras]
