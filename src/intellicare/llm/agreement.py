"""The check that the back ends compute the same perplexity for the same prompt."""

import contextlib
import importlib.util
import socket

from intellicare.compute_config import ComputeConfig
from intellicare.llm.backends.server import parse_endpoint
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import resolve_auto_settings
from intellicare.llm.interface import Request, Sample
from intellicare.registry.backends import BACKENDS
from intellicare.registry.lookup import import_registered

TOLERANCE = 0.05
# The prompt has no patient data, since it may be sent to any server. The reply is short, since rounding
# can change the argmax between two near-equal logits, after which the replies diverge.
PROMPT = "What is high blood pressure? Answer in one sentence."
MAX_TOKENS = 24
CONTEXT_LENGTH = 512


def list_available_backends(compute: ComputeConfig) -> list[str]:
    """Return the names of the installed back ends, and `server` if `compute.server_url` is listening."""
    names = ["transformers", "vllm"] if importlib.util.find_spec("vllm") else ["transformers"]
    url, _ = parse_endpoint(compute)
    try:
        socket.create_connection((url.host, url.port or socket.getservbyname(url.scheme)), 5).close()
    except OSError:
        return names
    return [*names, "server"]


def generate_greedy_sample(backend_name: str, settings: LlmConfig, compute: ComputeConfig) -> Sample:
    """Generate the greedy reply to PROMPT, without reading or writing the generation cache."""
    overrides = {
        "backend": backend_name,
        "temperature": 0.0,
        "top_p": 1.0,
        "samples": 1,
        "context": CONTEXT_LENGTH,
        "max_tokens": MAX_TOKENS,
    }
    settings = resolve_auto_settings(settings.model_copy(update=overrides), compute)
    with contextlib.closing(import_registered(BACKENDS, backend_name)(settings, compute)) as backend:
        ((result,),) = backend.generate([Request(PROMPT, (0,))], None)
    return result.sample


def compute_relative_gap(samples: list[Sample]) -> float:
    """Return the difference between the highest and lowest perplexity, relative to the lowest."""
    perplexities = [sample.perplexity for sample in samples]
    return max(perplexities) / min(perplexities) - 1
