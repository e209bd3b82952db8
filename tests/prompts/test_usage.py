"""Which variants a run trains, and what is therefore generated and embedded."""

import numpy as np
import pandas as pd
import pytest
import support
import torch

from intellicare import tables
from intellicare.errors import InputError
from intellicare.prompts.embedding_job import EmbeddingJob
from intellicare.prompts.embeddings import AnalysisEmbeddings


@pytest.mark.parametrize(
    ("overrides", "expected_variants", "expected_usage"),
    [
        ({"prompts": []}, [], {}),
        ({"encoders": []}, [], {"full": (False, 0)}),
        ({"llm.samples": 0}, ["no_text", "prompt"], {"full": (True, 0)}),
        ({"llm.samples": 0, "fusion.variants": ["hybrid", "no_text"]}, [], {"full": (False, 0)}),
        ({"fusion.variants": ["k1"]}, ["k1"], {"full": (False, 2)}),
        (
            {"prompts": ["no_task", "longitudinal", "full", "own"], "fusion.variants": ["hybrid", "+own"]},
            ["hybrid", "own"],
            {"no_task": (False, 0), "longitudinal": (True, 2), "full": (False, 0), "own": (False, 2)},
        ),
    ],
)
def test_plan_includes_only_what_a_variant_reads(overrides, expected_variants, expected_usage):
    params = support.make_params({"prompts": ["full"], "llm.samples": 2} | overrides)
    assert params.variants == expected_variants
    assert {name: params.variant_plan.get_usage(name) for name in params.prompts} == expected_usage


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"fusion.variants": ["hybird"]}, "'hybird' is not allowed; choose from intellicare, hybrid"),
        ({"fusion.variants": ["longitudinal"], "prompts": ["full"]}, "needs longitudinal in prompts"),
        ({"prompts": ["own; ls"]}, "name a Jinja file"),
        ({"prompts": ["prompts/own.jinja"]}, "without its directory"),
        ({"prompts": ["hybrid"]}, "rename the template"),
    ],
)
def test_invalid_names_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        support.make_params(overrides)


class RecordingEmbedder:
    """Embeds a numeric text as that number, and is interrupted after `max_text_count` texts."""

    def __init__(self, max_text_count=1000):
        self.texts, self.max_text_count = [], max_text_count

    def __call__(self, texts):
        if len(self.texts) + len(texts) > self.max_text_count:
            raise KeyboardInterrupt
        self.texts += texts
        return np.array(texts, np.float32)[:, None].repeat(3, 1)


def run_job(directory, embedder, sample_count=2, embeds_prompts=True, key="model"):
    prompts = pd.DataFrame(
        {"visit_id": list("abcde"), "prompt": list("01234"), "tokens": 1, "shortened": False}
    )
    analyses = [(str(row), 0, str(10 + row), 2.0 + row, 1, False) for row in range(5 * sample_count)]
    files = directory / "prompts.parquet", directory / "analyses.parquet"
    tables.write_table(prompts, tables.PROMPTS, files[0])
    tables.write_table(pd.DataFrame(analyses, columns=tables.ANALYSES.names), tables.ANALYSES, files[1])
    EmbeddingJob(*files, embeds_prompts, embedder, key, 3).run(
        directory / "checkpoints", directory / "output"
    )
    return AnalysisEmbeddings.load(directory / "output")


@pytest.mark.parametrize(("sample_count", "embeds_prompts"), [(2, True), (0, True), (2, False)])
def test_job_embeds_only_the_requested_texts_in_half_precision(tmp_path, sample_count, embeds_prompts):
    embedder = RecordingEmbedder()
    prompt, analyses, perplexity = run_job(tmp_path, embedder, sample_count, embeds_prompts)
    assert len(embedder.texts) == 5 * (sample_count + embeds_prompts)
    assert prompt.dtype == analyses.dtype == torch.float16
    assert prompt.tolist() == [[row] * 3 * embeds_prompts for row in range(5)]
    rows = torch.arange(5 * sample_count).view(5, sample_count)
    assert (analyses[..., 2].tolist(), perplexity.tolist()) == ((10 + rows).tolist(), (2 + rows).tolist())


@pytest.mark.parametrize(
    ("completed_count", "key"), [(0, "model"), (3, "model"), (11, "model"), (11, "other")]
)
def test_interrupted_job_resumes_unless_its_model_changed(tmp_path, completed_count, key):
    run_job(tmp_path, RecordingEmbedder())
    expected = (tmp_path / "output").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        run_job(tmp_path, RecordingEmbedder(completed_count))
    [partial_file] = (tmp_path / "checkpoints").glob("*/embeddings.safetensors")
    partial_file.write_bytes(partial_file.read_bytes() + b"incomplete batch")
    embedder = RecordingEmbedder()
    run_job(tmp_path, embedder, key=key)
    assert len(embedder.texts) == 15 - completed_count * (key == "model")
    assert (tmp_path / "output").read_bytes() == expected
    assert not list((tmp_path / "checkpoints").glob("*/"))
