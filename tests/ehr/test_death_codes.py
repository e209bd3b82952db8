import pytest

from intellicare.ehr.prepare import EXCLUSION_REASONS, prepare_for_scoring, prepare_test_set
from intellicare.terminology import icd
from intellicare.terminology.code_maps import CodeMaps
from intellicare.terminology.death_codes import is_death_code

MAPS = CodeMaps.load(None)


@pytest.mark.parametrize(
    "code",
    [
        *("ICD9CM:34882", "ICD9CM:798", "ICD9CM:7981", "ICD9PROC:898"),
        *("ICD10CM:G9382", "ICD10CM:R99", "ICD10CM:I461", "ICD10CM:R960", "ICD10CM:S065X7A"),
        *("NAME:brain death", "NAME:patient expired", "NAME:dead on arrival", "NAME:post-mortem examination"),
        *("NAME:brain death, organ transplant donor", "NAME:doa", "NAME:cpr unsuccessful"),
        *("NAME:condition concept 4048809", "NAME:230802007", "NAME:procedure code 88020"),
    ],
)
def test_death_codes_match(code):
    assert is_death_code(code)


@pytest.mark.parametrize(
    "code",
    [
        *("ICD9CM:4275", "ICD9CM:7999", "ICD9CM:V667", "ICD9PROC:7981", "ICD9PROC:0093", "NDC:79800000000"),
        *("NAME:urine doa screen", "NAME:transplant from brain dead donor"),
        *("ICD10CM:I469", "ICD10CM:Z66", "ICD10CM:R972", "ICD10CM:S065X9A"),
        *("NAME:aborted sudden cardiac death", "NAME:expired gas analysis", "NAME:dead space ventilation"),
        *("NAME:deceased donor kidney transplant", "NAME:death of spouse", "NAME:condition concept 88020"),
    ],
)
def test_other_codes_do_not_match(code):
    assert not is_death_code(code)


@pytest.mark.parametrize("system", ["ICD9CM", "ICD10CM", "ICD9PROC", "ICD10PROC"])
def test_codes_agree_with_their_titles(system):
    # Stillbirth and legal execution have no title that the name patterns accept.
    exceptions = {"7680", "7681", "E978", "P95"}
    mismatches = {
        code: title
        for code, title in icd.load_titles(system).items()
        if code not in exceptions
        and is_death_code(f"{system}:{code}") != is_death_code(f"NAME:{title.lower()}")
    }
    assert mismatches == {}


def test_death_codes_are_not_inputs_in_training_or_scoring(build_stays, build_config):
    without_death_codes = {"conditions": ["ICD9CM:431", "ICD9CM:4275"], "procedures": ["ICD9PROC:9604"]}
    with_death_codes = {"conditions": ["ICD9CM:431", "ICD9CM:34882", "ICD9CM:4275"]}
    with_death_codes["procedures"] = ["ICD9PROC:898", "ICD9PROC:9604"]
    only_death = {"patient_id": "r", "conditions": ["ICD10CM:R99"], "procedures": [], "medications": []}
    expected = build_stays([without_death_codes, without_death_codes | {"patient_id": "q"}])
    actual = build_stays([with_death_codes, without_death_codes | {"patient_id": "q"}, only_death])

    assert (
        prepare_test_set(actual, build_config(), MAPS).visits
        == prepare_test_set(expected, build_config(), MAPS).visits
    )
    visits, reasons = prepare_for_scoring(actual, build_config(), MAPS)
    assert visits == prepare_for_scoring(expected, build_config(), MAPS)[0]
    assert visits["conditions"].to_pylist() == [without_death_codes["conditions"]] * 2
    assert reasons == {"v2": EXCLUSION_REASONS["only_death_codes"]}
    for visits, _ in (
        prepare_for_scoring(actual, build_config(rules="paper"), MAPS),
        prepare_for_scoring(actual, build_config(), MAPS, keep_death_codes=True),
    ):
        assert visits["conditions"][0].as_py() == with_death_codes["conditions"]
