"""Decoding of spans, attributes and assertion from constructed outputs, and the targets that train them."""

import random

import numpy as np
import pytest
import record_tagger

from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.extraction.tagger import outputs, predictor, tokens
from intellicare.records.text import find_occurrences
from intellicare.records.training.tagger import augmentation, targets

TOKENIZER = tokens.WordTokenizer(record_tagger.create_tokenizer())


def decode_text(text, kind, terms, fields=()):
    """Decode outputs that tag `terms`, and in which every mention points to the (name, word) `fields`."""
    tokenized = TOKENIZER.tokenize_text(text)
    vectors = np.zeros((len(tokenized.token_ids) + 1, outputs.OUTPUT_SIZE), np.float32)
    tags = vectors[1:, outputs.COLUMNS["tags"]].reshape(len(vectors) - 1, -1, 3, copy=False)
    tags[..., outputs.OUTSIDE], vectors[:, outputs.COLUMNS["absent"]] = 5, 5
    for term in terms:
        first, *others = tokenized.find_words(text.index(term), text.index(term) + len(term))
        tags[first, outputs.TAGGED_KINDS.index(kind), outputs.BEGIN] = 10
        tags[others, outputs.TAGGED_KINDS.index(kind), outputs.INSIDE] = 10
    for name, word in fields:
        column = outputs.COLUMNS["target"].start + 2 * outputs.FIELDS.index(name)
        vectors[1 + tokenized.find_words(*find_occurrences(text, word)[0])[0], column : column + 2] = 10
    bias = np.zeros((2 * outputs.MAX_DISTANCE + 1, outputs.POINTER_COUNT))
    mentions = predictor.TaggedText(text, tokenized, [vectors], bias).find_mentions([kind])
    return [(text[mention.start : mention.end], mention) for mention in mentions]


def test_attribute_beyond_the_next_drug_is_not_assigned():
    drugs = ["aspirin", "Lasix", "furosemide"]
    mentions = decode_text(
        "aspirin daily, then Lasix (furosemide) IV", "medications", drugs, [("route", "IV")]
    )
    assert [mention.attributes.get("route") for _, mention in mentions] == [None, "IV", "IV"]


def test_abbreviation_follows_its_long_form():
    text = "Cystic fibrosis (CF) and body weight (BW). CF lowers BW."
    mentions = decode_text(text, "conditions", ["Cystic fibrosis", "BW"])
    assert [term for term, _ in mentions] == ["Cystic fibrosis", "CF", "CF"]


def test_span_excludes_conjunction_and_unclosed_parenthesis():
    mentions = decode_text("gout and then asthma (mild)", "conditions", ["gout and", "asthma (mild"])
    assert [term for term, _ in mentions] == ["gout", "asthma"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Her nausea and vomiting have resolved.", "negated"),
        ("Has nausea and the rash resolved.", "affirmed"),
        ("Has nausea, not resolved.", "affirmed"),
        ("Stable. ?early nausea", "possible"),
        ("Any pain? Some nausea", "affirmed"),
    ],
)
def test_rules_decide_where_the_network_is_undecided(text, expected):
    ((_, mention),) = decode_text(text, "conditions", ["nausea"])
    assert mention.assertion == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No bleeding on apixaban.", {}),
        ("No longer on apixaban.", {"negated": True}),
        ("Mother stopped his apixaban.", {}),
        ("Mother takes apixaban.", {"subject": "family"}),
    ],
)
def test_trigger_for_another_noun_does_not_apply_to_a_drug(text, expected):
    ((_, mention),) = decode_text(text, "medications", ["apixaban"])
    assert mention.attributes == expected


@pytest.mark.parametrize(
    ("text", "kind", "name", "value", "expected_offset"),
    [
        ("aspirin daily\nsecond 500 mg PO daily", "medications", "frequency", "daily", 31),
        ("IV second and IV heparin", "medications", "route", "IV", 0),
        ("Hct 40%, second 7%", "labs", "unit", "%", 17),
    ],
)
def test_pointer_target_is_the_attribute_of_its_own_list_item(text, kind, name, value, expected_offset):
    mention = Mention(kind, *find_occurrences(text, "second")[0], None, {name: value})
    document = AnnotatedDocument("1", text, (kind,), [mention])
    (window,) = targets.build_document_windows(TOKENIZER, document, text, random.Random(0))
    token = window.queries[0].pointers[2 * outputs.FIELDS.index(name)]
    assert window.text.word_starts[window.text.word_tokens == token].tolist() == [expected_offset]


def test_dropping_sentences_keeps_every_mention():
    text, rng = (
        "It is rare. He has gout. Tests were done. They were repeated. Gout recurred.",
        random.Random(0),
    )
    mentions = [Mention("conditions", *span) for span in find_occurrences(text, "gout", any_case=True)]
    document = AnnotatedDocument("1", text, ("conditions",), mentions)
    variants = [augmentation.drop_unlabelled_sentences(document, rng) for _ in range(20)]
    assert len({variant.text for variant in variants}) > 3
    for variant in variants:
        assert [variant.text[mention.start : mention.end] for mention in variant.mentions] == ["gout", "Gout"]
