"""Embed the prompt and the analyses of each visit."""

import numpy as np
import pandas as pd
import torch

from intellicare.llm.embed import Embedder
from intellicare.prompts.embeddings import AnalysisEmbeddings


def embed_prompts_and_analyses(
    prompts: pd.DataFrame, analyses: pd.DataFrame, embedder: Embedder
) -> AnalysisEmbeddings:
    """Embed all texts. `analyses` has K rows per prompt, in the order of `prompts`; K may be 0."""
    stay_count = len(prompts)
    sample_count = len(analyses) // max(1, stay_count)
    if sample_count * stay_count != len(analyses) or (
        sample_count
        and not np.array_equal(analyses["visit_id"], np.repeat(prompts["visit_id"], sample_count))
    ):
        raise ValueError("the analyses do not belong to these prompts")
    texts = analyses["text"].tolist() if sample_count else []
    perplexity = analyses["perplexity"].tolist() if sample_count else []
    vectors = torch.from_numpy(embedder.encode(prompts["prompt"].tolist() + texts))
    return AnalysisEmbeddings(
        vectors[:stay_count].clone(),  # safetensors rejects tensors that share memory
        vectors[stay_count:].view(stay_count, sample_count, vectors.shape[1]),
        torch.tensor(perplexity, dtype=torch.float32).view(stay_count, sample_count),
    )
