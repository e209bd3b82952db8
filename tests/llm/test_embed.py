import numpy as np
import pandas as pd
import pytest
import tokenizers
import torch
import transformers
from sentence_transformers import SentenceTransformer
from tiny import MODEL_SIZES, train_tokenizer

from intellicare.errors import InputError
from intellicare.llm import embed, hub
from intellicare.llm.embed import Embedder
from intellicare.llm.embedding_model import EmbeddingModel
from intellicare.prompts.embed import embed_prompts_and_analyses
from intellicare.prompts.embeddings import AnalysisEmbeddings

PRETRAINED_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "the patient has sepsis",
    "",
    "a high risk",
    "acute kidney failure and chronic heart failure",
    "é 心",
]


def create_embedder(params):
    return Embedder(params.embed, params.compute)


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token", "max_tokens", "lasttoken"])
def test_pooling_matches_sentence_transformers(make_embedder, make_params, pooling, tmp_path):
    model_directory = make_embedder(pooling)
    reference_model = SentenceTransformer(str(model_directory), device="cpu")
    reference_model.save(str(tmp_path / "resaved"))  # in the library's current layout
    for model_path in (model_directory, tmp_path / "resaved"):
        actual = create_embedder(make_params({"embed.model": model_path})).encode(TEXTS)
        assert actual.dtype == np.float32
        np.testing.assert_allclose(
            actual, reference_model.encode(TEXTS, normalize_embeddings=True), atol=1e-5
        )


@pytest.mark.slow
def test_pretrained_model_matches_sentence_transformers_in_any_batch(make_params, prompts):
    texts = TEXTS + prompts + [f"stage {index} kidney disease" for index in range(20)]
    expected = SentenceTransformer(str(hub.locate_model(PRETRAINED_MODEL)), device="cpu").encode(texts)
    float32_embedder = create_embedder(make_params({"embed.model": PRETRAINED_MODEL}))
    batched_vectors = float32_embedder.encode(texts)
    np.testing.assert_allclose(batched_vectors, expected, atol=1e-5)
    assert (
        np.abs(batched_vectors - np.concatenate([float32_embedder.encode([text]) for text in texts])).max()
        < 1e-6
    )
    bfloat16_vectors = create_embedder(
        make_params({"embed.model": PRETRAINED_MODEL, "embed.dtype": "bfloat16"})
    ).encode(texts)
    assert (bfloat16_vectors * expected).sum(1).min() >= 0.999


def test_long_text_vector_is_mean_of_chunk_vectors(make_params):
    embedder = create_embedder(make_params())
    # 30 tokens each; max_length is 32.
    first_chunk, second_chunk = (
        "the" + " sepsis" * 29,
        "the" + " death" * 29,
    )
    text_vector, *chunk_vectors = embedder.encode([first_chunk + second_chunk, first_chunk, second_chunk])
    np.testing.assert_allclose(
        text_vector, sum(chunk_vectors) / np.linalg.norm(sum(chunk_vectors)), atol=1e-6
    )


def test_decoder_with_instruction_matches_sentence_transformers(make_embedder, make_params):
    model_directory = make_embedder("lasttoken")
    # As in Qwen3-Embedding, the tokenizer appends the pooled token and pads on the left.
    post_processor = tokenizers.processors.TemplateProcessing(
        single="$A <|end|>", special_tokens=[("<|end|>", 0)]
    )
    tokenizer = train_tokenizer(["<|end|>"], post_processor, pad_token="<|end|>", padding_side="left")
    tokenizer.save_pretrained(model_directory)
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer), num_key_value_heads=2, head_dim=8, initializer_range=0.2, **MODEL_SIZES
    )
    transformers.Qwen3Model(config).save_pretrained(model_directory)
    instruction = "the risk of "  # its last space merges with a text's first word
    embedder = create_embedder(
        make_params({"embed.model": model_directory, "embed.instruction": instruction})
    )
    texts = [text for text in TEXTS if text]
    expected = SentenceTransformer(str(model_directory), device="cpu").encode(
        texts, prompt=instruction, normalize_embeddings=True
    )
    np.testing.assert_allclose(embedder.encode(texts), expected, atol=1e-5)


def test_every_chunk_starts_with_instruction(make_params):
    first_chunk, second_chunk = " sepsis" * 29, " death" * 29
    text_vector, *chunk_vectors = create_embedder(make_params({"embed.instruction": "the risk of"})).encode(
        [first_chunk + second_chunk, first_chunk, second_chunk]
    )
    np.testing.assert_allclose(
        text_vector, sum(chunk_vectors) / np.linalg.norm(sum(chunk_vectors)), atol=1e-6
    )
    with pytest.raises(InputError, match=r"^embed\.instruction"):
        create_embedder(make_params({"embed.instruction": first_chunk}))


def test_duplicates_are_embedded_once_and_order_is_preserved(make_params, monkeypatch):
    encoded_texts, original_encode = [], EmbeddingModel.encode
    monkeypatch.setattr(
        EmbeddingModel,
        "encode",
        lambda self, texts: encoded_texts.extend(texts) or original_encode(self, texts),
    )
    monkeypatch.setattr(embed, "BATCH_CHARACTERS", 12)
    embedder = create_embedder(make_params())
    vectors = embedder.encode(TEXTS * 2)
    assert sorted(encoded_texts) == sorted(TEXTS)
    np.testing.assert_allclose(
        vectors, np.concatenate([embedder.encode([text]) for text in TEXTS * 2]), atol=1e-6
    )
    assert embedder.encode([]).shape == (0, 32)


@pytest.mark.parametrize(("stay_count", "sample_count"), [(2, 2), (2, 0), (0, 0)])
def test_analysis_embeddings_are_aligned_with_visits(make_params, tmp_path, stay_count, sample_count):
    embedder, visit_ids = create_embedder(make_params()), ["b", "a"][:stay_count]
    prompts = pd.DataFrame({"visit_id": visit_ids, "prompt": TEXTS[:stay_count]})
    analysis_count = stay_count * sample_count
    analyses = pd.DataFrame(
        {
            "visit_id": np.repeat(visit_ids, sample_count),
            "text": TEXTS[:analysis_count],
            "perplexity": range(analysis_count),
        }
    )
    embed_prompts_and_analyses(prompts, analyses, embedder).save(tmp_path / "embeddings")
    embeddings = AnalysisEmbeddings.load(tmp_path / "embeddings")
    assert [tensor.shape for tensor in embeddings] == [
        (stay_count, 32),
        (stay_count, sample_count, 32),
        (stay_count, sample_count),
    ]
    if sample_count:
        torch.testing.assert_close(
            embeddings.analyses[1, 0], torch.from_numpy(embedder.encode([TEXTS[2]])[0])
        )
        assert embeddings.perplexity.tolist() == [[0, 1], [2, 3]]
        with pytest.raises(ValueError, match="do not belong"):
            embed_prompts_and_analyses(prompts, analyses[::-1], embedder)
