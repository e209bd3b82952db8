"""Assertion rules, abbreviations, linking by retrieval, and the on-disk concept index."""

import pytest

from intellicare.records.extraction import assertion_rules, retrieval
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.terminology import vocabulary
from intellicare.terminology.vocabulary import index_cache, search


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Denies fever, chills or [cough].", (True, False, "affirmed")),
        ("No fever but has a [cough].", (False, False, "affirmed")),
        ("No fever. [Cough] since May.", (False, False, "affirmed")),
        ("No fever\n[cough]", (False, False, "affirmed")),
        ("On a careful review this morning there was no fever or\n[cough].", (True, False, "affirmed")),
        ("No improvement in her [cough].", (False, False, "affirmed")),
        ("[Pneumonia] was ruled out.", (True, False, "affirmed")),
        ("[Pneumonia] cannot be ruled out.", (False, False, "possible")),
        ("Call if she develops a [rash].", (False, False, "hypothetical")),
        ("H/o [gout].", (False, False, "historical")),
        ("Her mother had [breast cancer].", (False, True, "affirmed")),
        ("[Gout] in his father.", (False, True, "affirmed")),
        ("Her mother says that she has a [cough].", (False, False, "affirmed")),
    ],
)
def test_trigger_scope(sentence, expected):
    text = sentence.replace("[", "").replace("]", "")
    assert assertion_rules.apply_rules(text, sentence.index("["), sentence.index("]") - 1) == expected


def test_abbreviations_are_expanded_from_their_definition():
    text = "Has cystic fibrosis (CF) and takes prednisone (PO). Severe CF. PO"
    spans = [(text.index("Severe"), text.index(". PO")), (len(text) - 2, len(text)), (4, 24)]
    assert retrieval.expand_terms(text, spans) == ["Severe cystic fibrosis", "PO", "cystic fibrosis ()"]


def test_labelled_terms_are_synonyms_in_their_own_vocabulary_only():
    labels = [Mention("conditions", 0, 9, "ICD10CM:E11.9"), Mention("conditions", 10, 14, "MeSH:D006073")]
    synonyms = retrieval.collect_synonyms([AnnotatedDocument("1", "the sugar gout", ("conditions",), labels)])
    linker = retrieval.Linker(vocabulary.load_vocabulary([]), synonyms)
    links = linker.link_terms([("conditions", term) for term in ("The sugar", "gout", "pneumonnia", "zzzz")])
    assert [(link.concept and link.concept.code, link.similarity == 1) for link in links] == [
        ("E11.9", True),
        ("M10.9", True),
        ("J18.9", False),
        (None, False),
    ]


def test_cached_index_gives_the_same_results_and_follows_its_source(tmp_path, monkeypatch):
    file, terms = tmp_path / "names.tsv", ["zorvane 3", "zorvane", "other"]
    file.write_text("rxcui\ttty\tname\n" + "".join(f"{code}\tIN\tzorvane {code}\n" for code in range(1, 12)))

    def find_matches():
        return vocabulary.load_vocabulary([file]).find_matches("medications", terms)

    expected = find_matches()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(index_cache, "MIN_CACHED_NAME_COUNT", 1)
    monkeypatch.setattr(search, "_SHARD_SIZE", 4)
    assert find_matches() == expected and len(expected[1].concepts) == 5
    (names_file,) = (tmp_path / "cache").rglob("names.arrow")
    with monkeypatch.context() as patch:
        patch.delattr(vocabulary.rxnorm.RxNormSource, "iterate_names")
        assert find_matches() == expected
    names_file.write_bytes(b"damaged")
    assert find_matches() == expected

    file.write_text(file.read_text() + "99\tIN\tother\n")
    assert find_matches()[2].is_exact and len(list((tmp_path / "cache").rglob("names.arrow"))) == 1
