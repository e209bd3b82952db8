"""An invalid rule or task file raises an error that names the file and the key."""

import datetime

import pytest

from intellicare.errors import InputError
from intellicare.records import rules
from intellicare.records.abstraction import task_config
from intellicare.terminology import vocabulary

SEX_RULE = "rules:\n- {{name: a, level: error, check: sex, sex: male, of: {{{}}}}}"
RULE = "rules:\n- {{name: a, level: warn, {}}}"
TASK = "concept: fall\ntype: episodic\nprotocol: Report each one.\nsource: {{{}}}"


@pytest.fixture
def write_yaml(tmp_path):
    def write_file(content, encoding="utf-8"):
        (tmp_path / "study.yaml").write_text(content, encoding)
        return [str(tmp_path / "study.yaml")]

    return write_file


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rules: []\nrules: []", "duplicate key 'rules' on lines 1 and 2"),
        (SEX_RULE.format("table: mentions, words: a, words: b"), "duplicate key 'words'"),
        (SEX_RULE.format("table: mentions, codes: 'ICD10:N40'"), "of.codes.*ICD10CM:N40"),
        (SEX_RULE.format("table: mentions, codes: 'SNOMEDCT:1'"), "of.codes: unknown vocabulary"),
        (SEX_RULE.format("table: mentions, codes: 'SNOMED:195967001'"), "of.codes.*not loaded"),
        (SEX_RULE.format("table: mentions, codes: 'ICD10CM:493'"), "of.codes: no ICD10CM code"),
        (SEX_RULE.format("table: mentions, codes: 'ICD10CM:N40-N53'"), "of.codes.*ranges"),
        (SEX_RULE.format("table: events, codes: 'ICD10CM:N40'"), "of.codes cannot match"),
        (SEX_RULE.format("table: headers, words: gout"), "of.words cannot match"),
        (SEX_RULE.format("table: mentions, words: 'gout, asthma'"), "of.words.*as a list"),
        (SEX_RULE.format("table: mentions, words: []"), "of.words is empty"),
        (SEX_RULE.format("table: mentions, words: '*'"), "of.words has an item without"),
        (SEX_RULE.format("table: mentions, words: acute gout, unless: gout"), "of.unless excludes"),
        (SEX_RULE.format("table: mentions, words: 'diabet*'"), "of.words.*literally"),
        (SEX_RULE.format("table: mentions, names: 'gout|asthma'"), "of.names.*literally"),
        (SEX_RULE.format("table: mentions, kind: labs, codes: 'ICD10CM:N40'"), "of.codes.*only conditions"),
        (SEX_RULE.format("table: drug_eras, codes: 'ICD10CM:N40'"), "of.codes.*only conditions"),
        (
            RULE.format("check: range, field: value, unit: mgdl, max: 5, of: {table: mentions}"),
            "unknown unit",
        ),
        (SEX_RULE.format("table: mentions, kind: drugs"), "of.kind"),
        (SEX_RULE.format("table: drug_eras, kind: labs"), "of.kind applies only"),
        (RULE.format("check: known_code, of: {table: events}"), "of.table must include"),
        (RULE.format("check: end_after_start, of: {table: events}"), "of.table must include"),
        (RULE.format("check: required, fields: [], of: {table: events}"), "fields is empty"),
        (RULE.format("check: not_future, days: yes, of: {table: events}"), "days"),
        (RULE.format("check: not_future, days: 2018-02-30, of: {table: events}"), "days"),
        (
            RULE.format("check: range, field: dose, unit: mg, max: 5, of: {table: mentions, kind: labs}"),
            "of.kind must include medications",
        ),
    ],
)
def test_invalid_rule_file(write_yaml, content, message):
    with pytest.raises(InputError, match=rf"study\.yaml.*{message}"):
        rules.RuleChecker(rules.load_rules(write_yaml(content)), vocabulary.load_vocabulary([]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("days", ['"30"', "030", "30.0"])
def test_rule_spellings(write_yaml, days, encoding):
    keys = f"name: 1, level: WARN, check: Not_Future, days: {days}, of: {{table: Events, words: NO}}"
    content = f"rules:\n- {{{keys}}}"
    rule = rules.load_rules(write_yaml(content, encoding))[-1]
    assert (rule.name, rule.level, rule.days) == ("1", "warn", 30)
    assert (rule.of.table, rule.of.words) == (("events",), ("no",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TASK.format("after: 2019-02-29"), "source.after.*not a valid"),
        (TASK.format("before: 2019"), "source.before.*complete date"),
        (TASK.format("after: 03/04/2019"), "source.after.*day-first"),
        (TASK.format("after: 2020-01-01, before: 2019-01-01"), "source.*later than before"),
        (TASK.format("types: [letters]"), "source.types.*unknown document type 'letters'"),
        (TASK.format("terms: 'fall, fell'"), "source.terms.*as a list"),
        (TASK.format("terms: ['fall|fell']"), "source.terms.*literally"),
        (TASK.format("").replace("fall", "fall*"), "literally"),
        (TASK.format("") + "\nconcept: syncope", "duplicate key 'concept'"),
        (TASK.format("").replace("fall", "every drug"), "type must be era"),
    ],
)
def test_invalid_task_file(write_yaml, content, message):
    with pytest.raises(InputError, match=rf"study\.yaml.*{message}"):
        task_config.load_tasks(write_yaml(content))


@pytest.mark.parametrize("date", ["2018-01-25", "2018/01/25", "1/25/2018", "25 Jan 2018", "20180125"])
def test_task_spellings(write_yaml, date):
    [task] = task_config.load_tasks(
        write_yaml(TASK.format(f"after: {date}, types: Progress Note, terms: fell"))
    )
    assert task.source.after == datetime.date(2018, 1, 25)
    assert (task.source.types, task.source.terms) == (["progress note"], ["fell"])


def test_specialty_must_match_a_document(write_yaml):
    tasks = task_config.load_tasks(write_yaml(TASK.format("specialties: neurology")))
    task_config.check_specialties(tasks, [None, "Pediatric Neurology"])
    with pytest.raises(InputError, match=r"study: source\.specialties"):
        task_config.check_specialties(tasks, [None, "Cardiology"])
