"""Train a small tagger from random weights on synthetic notes, and write its scores to DIRECTORY/scores.json.

Usage: python scripts/records_gate.py DIRECTORY. Nothing is downloaded. scripts/records-gate.sh runs it.
"""

import collections
import re
import string
import sys
from pathlib import Path

import tokenizers
import torch
import transformers

from intellicare.config_base import resolve_paths, validate_config
from intellicare.io.files import PUBLIC_FILE_MODE, write_json
from intellicare.records import output_directory, pipeline, schema
from intellicare.records.evaluation import questions, scorers, spans
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.extraction.labels import Split
from intellicare.records.settings import DEFAULTS, Settings
from intellicare.records.training.tagger.run import train_tagger
from intellicare.yaml_loader import read_yaml_mapping

MAX_CASE_COUNT = 2000
OVERRIDES = {
    "corpora": {"generated_notes": 500},
    "extraction": {"epochs": {"notes": 1}, "batch_tokens": 400, "learning_rate": 0.002},
    "compute": {"device": "cpu"},
    "evaluation": {"untuned_limit": 0},
}
ENCODER_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}


def create_settings(directory: Path) -> Settings:
    values = read_yaml_mapping(DEFAULTS)
    for section, overrides in OVERRIDES.items():
        values[section] |= overrides
    values["extraction"]["model"] = str(directory / "encoder")
    return resolve_paths(validate_config(Settings, values, "the gate's settings"), directory)


def save_encoder(training_split: Split, directory: str) -> None:
    """Save an untrained BERT, whose vocabulary is characters and the repeated words of `training_split`."""
    texts = [document.text for document in training_split.documents]
    texts += [text for example in training_split.examples for text in example.question.fields.values()]
    counts = collections.Counter(re.findall("[a-z]+", " ".join(texts).lower()))
    characters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters, *string.punctuation, "\N{PILCROW SIGN}"]
    pieces += [f"##{character}" for character in characters]
    pieces += [*map(str, range(10, 200)), *map(str, range(1920, 2030))]
    pieces += [word for word, count in sorted(counts.items()) if count > 1 and len(word) > 1]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(pieces), **ENCODER_SIZES)
    transformers.BertModel(config).save_pretrained(directory)


def score_published_rows(run: EvaluationRun, settings: Settings, directory: Path) -> scorers.Scores:
    """Run `records structure` on the held-out passages, and score its table of mentions."""
    passages = run.get_labelled_documents("notes")
    for index, passage in enumerate(passages):
        file = directory / f"in/{index // 10}/{index}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(passage.text, encoding="utf-8")
    pipeline.structure(directory / "in", directory / "out", settings)
    documents = output_directory.load_rows(schema.DOCUMENT_SPEC, directory / "out")
    indices = {document["document_id"]: int(Path(document["file"]).stem) for document in documents}
    rows = output_directory.read_rows(directory / "out/mentions.parquet")
    expected = [
        (index, *mention[:3]) for index, passage in enumerate(passages) for mention in passage.mentions
    ]
    predicted = [(indices[row["document_id"]], row["kind"], row["start"], row["end"]) for row in rows]
    return {
        "cases": len(passages),
        "spans": scorers.score_spans([expected], [predicted]),
        "conditions": scorers.score_outcomes(
            (bool(row["code"]) for row in rows if row["kind"] == "conditions"), "coded"
        ),
    }


def main(directory: Path) -> None:
    settings = create_settings(directory)
    run = EvaluationRun(settings, directory / "model")
    training_split = run.load_training_split("notes")
    save_encoder(training_split, settings.extraction.model)
    train_tagger({"notes": training_split}, settings.extraction, settings.compute, directory / "model/tagger")
    scores = {
        "synthetic": True,
        "structure": score_published_rows(run, settings.replace_model(directory / "model"), directory),
        "attributes": spans.evaluate_attributes(run, "notes", MAX_CASE_COUNT),
        # This little training learns sections and page boundaries too poorly for stable scores.
        "header": questions.evaluate_task(run, "notes", "header", MAX_CASE_COUNT),
    }
    write_json(scores, directory / "scores.json", PUBLIC_FILE_MODE)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
