"""The cause and the remedy of a failure to load a model."""

import re
from collections.abc import Iterator

_DEFAULT_REMEDY = (
    "Name a hub model or a directory with safetensors weights that transformers can load without remote code"
)
_HUB_TOKEN_REMEDY = "run `hf auth login` or set HF_TOKEN"
# Patterns match the class name or the message of an exception. vLLM raises plain ValueErrors.
_REMEDY_BY_PATTERN = {
    "GatedRepoError": f"The model is gated: accept its license on its hub page, then {_HUB_TOKEN_REMEDY}",
    "RepositoryNotFoundError": f"Check the name; for a private model, {_HUB_TOKEN_REMEDY}",
    "LocalEntryNotFoundError": (
        "The hub is unreachable and the model is not cached; run `hf download` on a machine with network "
        "access, or name a directory"
    ),
    "Free memory on device": (
        "Less GPU memory is free than compute.gpu_memory_share requests; lower it, or stop other processes"
    ),
    "KV cache is needed|No available memory for the cache blocks": (
        "The weights leave too little GPU memory for the KV cache; lower llm.context, or raise "
        "compute.gpu_memory_share or compute.tensor_parallel"
    ),
    "MemoryError|out of memory|(can't|Cannot) allocate memory": (
        "The model does not fit in memory; stop other processes, set dtype to bfloat16 or float16, raise "
        "compute.tensor_parallel for vLLM, or use a smaller model"
    ),
}


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _get_first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def explain_load_error(error: Exception) -> str:
    """Return "(reason). Remedy" for `error`, or for a recognized exception that caused it."""
    for pattern, remedy in _REMEDY_BY_PATTERN.items():
        for cause in _iterate_causes(error):
            if re.search(pattern, f"{type(cause).__name__}: {cause}"):
                return f"({_get_first_line(cause)}). {remedy}"
    return f"({_get_first_line(error)}). {_DEFAULT_REMEDY}"
