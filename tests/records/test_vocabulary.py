import pytest
import record_vocabularies
from hypothesis import given, settings
from hypothesis import strategies as st
from record_support import ScriptedModel

from intellicare.errors import InputError
from intellicare.records.extraction import linking
from intellicare.terminology import vocabulary


@pytest.fixture(scope="module")
def packaged_vocabulary():
    return vocabulary.load_vocabulary([])


def get_codes(links):
    return [concept and concept.code for concept, _ in links]


def test_common_terms_link_to_default_icd_codes(packaged_vocabulary):
    terms = {"Hypertension": "I10", "COPD": "J44.9", "type 2 diabetes": "E11.9", "pneumonia": "J18.9"}
    assert get_codes(
        linking.link_mentions(None, packaged_vocabulary, [("conditions", term) for term in terms])
    ) == [*terms.values()]
    assert (
        packaged_vocabulary.get("ICD10CM", "e119").code == "E11.9"
        and packaged_vocabulary.get("ICD10CM", "E11.99") is None
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text('aeinrt "*-(é', max_size=12), st.sampled_from(["", " pain", " fever"]), st.integers(-1, 9))
def test_linked_code_exists_for_any_model_response(packaged_vocabulary, word, suffix, choice):
    ((concept, _),) = linking.link_mentions(
        ScriptedModel(lambda _: choice), packaged_vocabulary, [("conditions", word + suffix)]
    )
    assert concept is None or packaged_vocabulary.get(concept.vocabulary, concept.code) == concept


def test_model_response_selects_candidate(packaged_vocabulary):
    (candidates,) = packaged_vocabulary.find_candidates("conditions", ["pain in the knee joint"])
    links = [
        linking.link_mentions(
            ScriptedModel(lambda _, choice_index=choice_index: choice_index),
            packaged_vocabulary,
            [("conditions", "pain in the knee joint")],
        )
        for choice_index in (0, 2)
    ]
    assert links == [[(None, True)], [(candidates[1], True)]]


@pytest.mark.parametrize(
    ("name", "generic"),
    [
        ("COUMADIN®", "warfarin"),
        ("Metoprolol Succinate ER 25 MG Oral Tablet", "metoprolol"),
        ("lisinopril-hydrochlorothiazide", "hydrochlorothiazide / lisinopril"),
        ("magnesium sulfate", "magnesium sulfate"),
        ("Zorbamide 10mg daily", "zorbamide"),
    ],
)
def test_drug_name_resolves_to_generic_name(packaged_vocabulary, name, generic):
    assert packaged_vocabulary.get_generic_name(name) == generic


@pytest.mark.parametrize(
    "write_vocabulary", [record_vocabularies.write_athena, record_vocabularies.write_rxnorm]
)
def test_user_vocabulary_provides_codes_and_brands(tmp_path, write_vocabulary):
    user_vocabulary = vocabulary.load_vocabulary([write_vocabulary(tmp_path / "vocabulary")])
    terms = ["Lisinopril 10 mg oral tablet", "lisinopril", "losartan"]
    assert get_codes(
        linking.link_mentions(None, user_vocabulary, [("medications", term) for term in terms])
    ) == [
        "314076",
        "29046",
        None,
    ]
    assert user_vocabulary.get_generic_name(
        "MADEUPRIL"
    ) == "lisinopril" and "madeupril" in user_vocabulary.list_drug_names("lisinopril")


def test_load_rejects_missing_or_empty_directory(tmp_path):
    for path, message in ((tmp_path, "has no CONCEPT"), (tmp_path / "missing", "does not exist")):
        with pytest.raises(InputError, match=message):
            vocabulary.load_vocabulary([path])
