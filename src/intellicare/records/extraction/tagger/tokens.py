"""Tokenization into words with character offsets, and into the encoder's overlapping windows."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from intellicare.records.tasks import TaskRequest

WINDOW_TOKENS, OVERLAP_TOKENS = 160, 32
MAX_REQUEST_TOKENS = 254  # for a header, section or boundary request, whose text is already an excerpt
MAX_WORD_TOKENS = 12
SHAPE_COUNT = 17  # 0 for a token that does not begin a word, then 4 letter cases for each of 4 separators

# Letters and digits are separate words, so that "20mg" has a value and a unit. A horizontal rule is one word.
WORD_PATTERN = re.compile(r"(\s*)([^\W\d_]+|\d+|(\S)\3*)")


class TokenizedText(NamedTuple):
    token_ids: np.ndarray
    shapes: np.ndarray  # letter case and preceding whitespace, which most encoders' tokenizers discard
    word_tokens: np.ndarray  # the index of each word's first token
    word_starts: np.ndarray  # character offsets
    word_ends: np.ndarray

    def find_words(self, start: int, end: int) -> range:
        """Return the indices of the words that overlap the characters from `start` to `end`."""
        return range(self.word_ends.searchsorted(start, "right"), self.word_starts.searchsorted(end))


class Window(NamedTuple):
    """A range of tokens, and the part of it whose outputs are used."""

    start: int
    end: int
    core_start: int
    core_end: int


def _get_shape(separator: str, word: str) -> int:
    letter_case = 0 if word == word.lower() else 1 if word.isupper() else 2 if word.istitle() else 3
    is_line_break = not set(separator).isdisjoint("\n\r\f")
    return 1 + letter_case + 4 * (3 if is_line_break else 2 if separator not in ("", " ") else len(separator))


class WordTokenizer:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self.first_id, *_, self.last_id = tokenizer.encode("a").ids  # such as [CLS] and [SEP]
        self._encode_word = functools.lru_cache(200_000)(self._encode_uncached_word)

    def _encode_uncached_word(self, separator: str, word: str) -> tuple[list[int], int]:
        spelling = word if word[0].isalnum() else word[:2]
        encoding = self.tokenizer.encode(" " * bool(separator) + spelling, add_special_tokens=False)
        return encoding.ids[:MAX_WORD_TOKENS], _get_shape(separator, word)

    def tokenize_text(self, text: str) -> TokenizedText:
        token_ids: list[int] = []
        words: list[tuple[int, ...]] = []
        for match in WORD_PATTERN.finditer(text.rstrip()):
            word_ids, shape = self._encode_word(match[1] if words else "\n", match[2])
            if word_ids:  # a tokenizer drops control characters
                words.append((len(token_ids), *match.span(2), shape))
                token_ids += word_ids
        word_tokens, starts, ends, word_shapes = np.array(words, np.int64).reshape(-1, 4).T.copy()
        shapes = np.zeros(len(token_ids), np.int64)
        shapes[word_tokens] = word_shapes
        return TokenizedText(np.array(token_ids, np.int64), shapes, word_tokens, starts, ends)

    def build_batch(self, slices: Sequence[tuple[TokenizedText, int, int]]) -> dict[str, np.ndarray]:
        """Return the network's padded inputs for (text, start token, end token) slices.

        Each row begins with a special token, so token `start` is in column 1.
        """
        width = max(end - start for _, start, end in slices) + 2
        token_ids, shapes, mask = np.zeros((3, len(slices), width), np.int64)
        for row, (text, start, end) in enumerate(slices):
            length = end - start
            token_ids[row, : length + 2] = [self.first_id, *text.token_ids[start:end], self.last_id]
            shapes[row, 1 : length + 1], mask[row, : length + 2] = text.shapes[start:end], 1
        return {"token_ids": token_ids, "shapes": shapes, "mask": mask}


def iterate_windows(token_count: int) -> Iterator[Window]:
    """Yield overlapping windows of about equal length, whose cores partition the tokens."""
    margin = OVERLAP_TOKENS // 2
    window_count = max(1, -(-(token_count - OVERLAP_TOKENS) // (WINDOW_TOKENS - OVERLAP_TOKENS)))
    for index in range(window_count if token_count else 0):
        start, end = (edge * (token_count - OVERLAP_TOKENS) // window_count for edge in (index, index + 1))
        end += OVERLAP_TOKENS
        yield Window(start, end, start + margin if index else 0, end - margin if end < token_count else end)


def format_request(request: TaskRequest) -> str:
    """Return the text that the tagger reads for a header, section or boundary `request`."""
    if request.task == "boundary":
        return f"{request.fields['before']}\n\N{PILCROW SIGN}\n{request.fields['text']}"
    return request.fields["text"]
