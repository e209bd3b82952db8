"""The files of a tagger's directory."""

from pathlib import Path

from tokenizers import Tokenizer

from intellicare.records.extraction.tagger.tokens import WordTokenizer

WEIGHTS_FILE, ONNX_FILE = "model.safetensors", "model.int8.onnx"
TOKENIZER_FILE, SYNONYMS_FILE = "tokenizer.json", "synonyms.json"


def save_tokenizer(tokenizer: WordTokenizer, directory: Path) -> None:
    tokenizer.tokenizer.save(str(directory / TOKENIZER_FILE))


def load_tokenizer(directory: Path) -> WordTokenizer:
    return WordTokenizer(Tokenizer.from_file(str(directory / TOKENIZER_FILE)))
