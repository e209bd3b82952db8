"""Thinking models, whose reasoning would use up `llm.max_tokens` and be stored as the reply."""

import re
from pathlib import Path

from intellicare.errors import InputError

TEMPLATE_OPTIONS = {"enable_thinking": False}  # the chat template variable of Qwen3, SmolLM3 and others
_OPENING_TAG = r"(<think>|\[THINK\])"


def has_thinking_option(model_directory: Path) -> bool:
    """Return whether the chat template reads TEMPLATE_OPTIONS, without importing transformers."""
    files = [*model_directory.glob("chat_template.j*"), *model_directory.glob("tokenizer_config.json")]
    return any(name.encode() in file.read_bytes() for file in files for name in TEMPLATE_OPTIONS)


def starts_with_reasoning(reply: str) -> bool:
    return bool(re.match(rf"\s*{_OPENING_TAG}", reply))


def forces_reasoning(rendered_prompt: str) -> bool:
    """Return whether the chat template opens a reasoning block or, as gpt-oss's does, a channel for one."""
    return bool(re.search(rf"{_OPENING_TAG}\s*$|Valid channels: analysis", rendered_prompt))


def create_thinking_error(model: str) -> InputError:
    return InputError(
        f"llm.model: {model} is a thinking model, and enable_thinking=false does not turn its reasoning off. "
        "Use its instruct variant, or llm.backend=server with a server that returns reasoning separately"
    )
