"""A tiny real tagger, trained in seconds until it reproduces a few labelled notes."""

import re

import tokenizers
import torch
import transformers

from intellicare.records.extraction import headers
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Mention, Split
from intellicare.records.readers.sections import build_section_request
from intellicare.records.tasks import KINDS
from intellicare.records.training.tagger.run import train_tagger

NOTE = (
    "Date: 2021-06-20\n\nAssessment:\nShe has a dry cough and gout. No fever. Her mother has asthma.\n"
    "Possible pneumonia. Return if rash develops.\nStart metformin 500mg twice daily. Glucose 180 mg/dL."
)
STAY = "Admitted: 2022-02-01\nDischarged: 2022-02-07\nDOB: 1950-06-15\n\nDiagnosis:\nAnemia."
_LABELS = {
    **{term: ("conditions", {}) for term in ("dry cough", "gout", "pneumonia", "rash", "Anemia")},
    "fever": ("conditions", {"negated": True}),
    "asthma": ("conditions", {"subject": "family"}),
    "metformin": ("medications", {"dose": "500mg", "frequency": "twice daily"}),
    "Glucose": ("labs", {"value": "180", "unit": "mg/dL"}),
}


def label_text(text, document_id="note"):
    mentions = [
        Mention(_LABELS[match[0]][0], *match.span(), None, _LABELS[match[0]][1])
        for match in re.finditer("|".join(_LABELS), text)
    ]
    return AnnotatedDocument(document_id, text, KINDS, mentions)


def create_tokenizer():
    words = re.findall(r"[a-z]+|\d+|\S", f"{NOTE} {STAY}".lower())
    vocabulary = {
        word: index for index, word in enumerate(dict.fromkeys(["[UNK]", "[CLS]", "[SEP]", *words]))
    }
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return tokenizer


def save_encoder(directory):
    """Save an untrained one-layer BERT to `directory`, and return that path."""
    tokenizer = create_tokenizer()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)
    encoder = transformers.BertModel(config)
    torch.nn.init.normal_(encoder.get_input_embeddings().weight, std=0.2)
    encoder.save_pretrained(directory)
    return directory


def train_tiny_tagger(settings, directory):
    """Write a model directory that contains only a tagger, and return its path."""
    examples = [
        Example(headers.build_header_request(NOTE), {"type": "progress note", "date": "2021-06-20"}),
        Example(headers.build_header_request(STAY), {"type": "discharge summary", "visit": "inpatient"}),
        Example(headers.build_boundary_request(NOTE, STAY), True),
        Example(build_section_request("Date: 2021-06-20"), "other"),
    ]
    changes = {"model": str(save_encoder(directory / "encoder")), "epochs": {"own": 150}}
    train_tagger(
        {"own": Split([label_text(NOTE), label_text(STAY)], examples)},
        settings.extraction.model_copy(update=changes | {"batch_tokens": 60, "learning_rate": 0.002}),
        settings.compute,
        directory / "model" / "tagger",
    )
    return directory / "model"
