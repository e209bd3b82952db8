import datetime as dt

import pytest
import yaml

from intellicare.errors import InputError
from intellicare.records import rules, schema
from intellicare.records.rules.patient_context import TableValue
from intellicare.terminology import vocabulary

parse_date = dt.date.fromisoformat
VOCABULARY = vocabulary.load_vocabulary([])
NOTE = {"date": parse_date("2021-06-01"), "born": parse_date("1960-02-03"), "sex": "male"}


def build_value(table, **columns):
    row = dict.fromkeys(schema.VALUES[table].names)
    for name, column_value in columns.items():
        if name in ("start", "end", "date") and isinstance(column_value, str):
            row[f"{name}_precision"] = {4: "year", 7: "month", 10: "day"}[len(column_value)]
            column_value = parse_date((column_value + "-01-01")[:10])
        row[name] = column_value
    return TableValue(table, row)


def build_era(drug, start, end=None, **columns):
    flags = {"start_is_true": True, "end_is_true": bool(end), "stopped": bool(end)}
    return build_value("drug_eras", drug=drug, start=start, end=end, **flags | columns)


def build_mention(kind, text, **columns):
    return build_value(
        "mentions", **{"document_id": "d", "kind": kind, "text": text, "subject": "patient"} | columns
    )


def build_hemolysis_event(date):
    return build_value("events", concept="breakthrough hemolysis", date=date)


def list_violations(values, rule_sets=()):
    """Return the names of the rules that each value violates. Errors have the suffix "!"."""
    violations = rules.RuleChecker(rules.load_rules(rule_sets), VOCABULARY).check_values(values, {"d": NOTE})
    return [
        " ".join(
            [
                *(reason.split(":")[0] + "!" for reason in errors),
                *(reason.split(":")[0] for reason in warnings),
            ]
        )
        for errors, warnings in violations
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (build_era("metformin", "2020-03-04", "2021-01-02"), ""),
        (build_era("metformin", "2020-03-04", "2020-03-03"), "end-before-start!"),
        (build_era("metformin", "2020-03-14", "2020-03"), ""),
        (build_era("metformin", "2020", "2019-12-31"), "end-before-start!"),
        (build_era("metformin", None), "era-start"),
        (build_era(None, "2020"), "era-fields!"),
        (build_era("metformin", "2020-03-04", start_precision="month"), "valid-dates!"),
        (build_era("metformin", "1959"), "before-birth"),
        (build_era("metformin", "1960"), ""),
        (build_era("metformin", "2023-01-01", spans=[{"document_id": "d"}]), "far-future future-start"),
        (build_value("attributes", concept="diagnosis"), "attribute-fields!"),
        (build_mention("conditions", "hypertension", vocabulary="ICD10CM", code="I10"), ""),
        (build_mention("conditions", "hypertension", vocabulary="ICD10CM", code="I10.999"), "known-code!"),
        (build_mention("conditions", "hypertension", vocabulary="SNOMED", code="38341003"), ""),
        (build_mention("conditions", "Ovarian cyst"), "female-only"),
        (build_mention("conditions", "fibroids", vocabulary="ICD10CM", code="D25.9"), "female-only"),
        (build_mention("conditions", "ovarian cancer", subject="family"), ""),
        (build_mention("conditions", "pregnancy", negated=True), ""),
        (build_mention("conditions", "prostate cancer"), ""),
        (build_mention("medications", "Zestril", drug="lisinopril", dose="200 mg"), "lisinopril-dose"),
        (build_mention("medications", "lisinopril", dose="10-20mg daily"), ""),
        (build_mention("medications", "lisinopril", dose="2 tablets"), ""),
        (build_mention("medications", "levothyroxine", dose="50 µg"), ""),
        (build_mention("medications", "levothyroxine", dose="50 mg"), "levothyroxine-dose"),
        (build_mention("medications", "metformin", dose="1,000 mg"), ""),
        (build_mention("medications", "metformin", dose="0,5 g"), ""),
        (build_mention("vitals", "Temp", value="98.6", unit="°F"), ""),
        (build_mention("vitals", "Temp", value="98.6"), ""),
        (build_mention("vitals", "Temp", value="98.6", unit="C"), "temperature"),
        (build_mention("vitals", "BP", value="120/800"), "blood-pressure"),
        (build_mention("vitals", "weight", value="70", unit="cm"), "weight"),
        (build_mention("labs", "HbA1c", value="53", unit="mmol/mol"), ""),
        (build_mention("labs", "HbA1c", value="72%"), "hemoglobin-a1c"),
    ],
)
def test_general_rules(value, expected):
    assert list_violations([value]) == [expected]


def test_eras_of_one_drug_may_be_adjacent_but_not_overlap():
    first_era = build_era("metformin", "2019-01-01", "2020-01-10")
    assert list_violations(
        [first_era, build_era("metformin", "2020-01-10"), build_era("aspirin", "2019-06-01")]
    ) == ["", "", ""]
    assert list_violations([first_era, build_era("metformin", "2020-01")]) == ["", ""]
    assert (
        list_violations([first_era, build_era("metformin", "2019-06-01", "2019-07-01")])
        == ["overlapping-eras"] * 2
    )


def test_relational_rules_ignore_suppressed_values():
    values = [
        build_era("metformin", "2019-01-01", "2020-01-10"),
        build_era("metformin", "2019-06-01", "2019-05-01"),
    ]
    assert list_violations(values) == ["", "end-before-start!"]


def test_drug_before_diagnosis_is_flagged():
    diagnosis = build_mention("conditions", "multiple sclerosis")  # dated by its note
    assert (
        list_violations([diagnosis, build_era("fingolimod", "2021-05-31")], ["ms"])[1]
        == "ms-therapy-after-diagnosis"
    )
    assert list_violations([diagnosis, build_era("fingolimod", "2021")], ["MS"])[1] == ""


def test_pnh_rules_implement_llmd_table_2():
    treatment_era, ldh = build_era("eculizumab", "2021-01-01", "2021-09-01"), build_mention("labs", "LDH")
    episodes = [
        build_hemolysis_event("2021-06-04"),
        build_hemolysis_event("2021-06-05"),
        build_hemolysis_event("2021-10-01"),
    ]
    assert list_violations([treatment_era, ldh, *episodes], ["pnh"]) == [
        *("", "", "", "pnh-breakthrough-ldh"),
        "pnh-breakthrough-on-treatment!",
    ]
    assert (
        list_violations([treatment_era, build_era("ravulizumab", "2021-08-01")], ["pnh"])
        == ["pnh-one-treatment"] * 2
    )
    injuries = [build_era("aki", "2020-01-01", "2020-04-10"), build_era("aki", "2021-01-01", "2021-04-12")]
    assert list_violations(injuries, ["pnh"]) == ["", "pnh-kidney-injury-length"]
    doses = [build_mention("medications", "Soliris", dose=dose) for dose in ("300 mg", "600 mg", "0.9 g")]
    assert list_violations(doses, ["pnh"]) == ["pnh-eculizumab-dose", "", ""]
    assert list_violations(doses) == ["", "", ""]


DOSE_RULE = {"name": "lisinopril-dose", "level": "error", "check": "range", "field": "dose", "unit": "mg"}
DOSE_RULE |= {"max": 5, "of": {"table": "mentions", "names": "Lisinopril"}}


def write_rule_file(tmp_path, content):
    file = tmp_path / "custom.yaml"
    file.write_text(content if isinstance(content, str) else yaml.safe_dump({"rules": content}))
    return [str(file)]


def test_user_rule_overrides_builtin_rule(tmp_path):
    doses = [build_mention("medications", "lisinopril", dose=dose) for dose in ("0.5 mg", "10 mg")]
    assert list_violations(doses) == ["lisinopril-dose", ""]
    assert list_violations(doses, write_rule_file(tmp_path, [DOSE_RULE])) == ["", "lisinopril-dose!"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rules: [", "cannot read"),
        ("- name: a", "must contain a YAML mapping"),
        ("format: 2\nrules: []", "format"),
        ("rule: []", "rule"),
        ([DOSE_RULE | {"level": "fatal"}], r"rule 1 \(lisinopril-dose\): level: .*'warn' or 'error'"),
        ([DOSE_RULE | {"check": "eval"}], "check must be one of required, valid_dates"),
        ([DOSE_RULE | {"maximum": 3}], "maximum"),
        ([DOSE_RULE | {"min": 9}], "min is above max"),
        ([DOSE_RULE | {"max": float("nan")}], "max"),
        ([DOSE_RULE | {"of": {"table": "mention"}}], "of.table"),
        ([DOSE_RULE | {"of": {"table": "mentions", "codes": "I10"}}], "with its vocabulary"),
        ([DOSE_RULE, DOSE_RULE], "rule 2 .*an earlier rule has this name"),
        ([{"name": "a", "level": "warn", "check": "no_overlap", "of": {"table": "events"}}], "drug_eras"),
        (
            [{"name": "a", "level": "warn", "check": "required", "of": {"table": "events"}, "fields": "x"}],
            "events has no column 'x'",
        ),
    ],
)
def test_invalid_rule_file_error_names_file(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        rules.load_rules(write_rule_file(tmp_path, content))
    assert "custom.yaml" in str(error.value)


def test_unknown_set_error_lists_builtin_sets():
    with pytest.raises(InputError, match=r"\(general, ms, pnh\)"):
        rules.load_rules(["pnh2"])
