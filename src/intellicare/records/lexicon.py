"""Look-ups in the packaged word lists, for readers that must not depend on the user's vocabularies."""

import functools

from spellchecker import SpellChecker

from intellicare.terminology.vocabulary.drugs import DrugNormalizer


@functools.cache
def _load_drugs() -> DrugNormalizer:
    return DrugNormalizer(())


@functools.cache
def _load_english_words() -> frozenset[str]:
    return frozenset(SpellChecker(language="en"))


def is_english_word(word: str) -> bool:
    return word in _load_english_words()


def is_known_drug(name: str) -> bool:
    return _load_drugs().is_known_drug(name)
