"""Prompt tokenization with the chat template, and the prompt length limit. Loads no weights."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.llm import hub, thinking
from intellicare.llm.config import LlmConfig


def _check_layout(model_directory: Path, model: str) -> None:
    file_names = {file.name for file in model_directory.iterdir()}
    if file_names & {"params.json", "tekken.json"} and {"config.json", "tokenizer_config.json"} - file_names:
        raise InputError(
            f"llm.model: {model} has only Mistral's own configuration or tokenizer (params.json, "
            "tekken.json); use a release in the Hugging Face format, with tokenizer_config.json"
        )


class PromptTokenizer:
    def __init__(self, settings: LlmConfig) -> None:
        with hub.wrap_load_errors("llm.model", settings.model):
            from transformers import AutoConfig, AutoTokenizer

            hub.disable_transformers_output()
            model_directory = hub.locate_model(settings.model, settings.revision, include_weights=False)
            _check_layout(model_directory, settings.model)
            config = AutoConfig.from_pretrained(model_directory, trust_remote_code=False)
            # mistral-common's tokenizer, the default if it is installed, does not support grammars.
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                model_directory, trust_remote_code=False, mistral_format=False
            )
        if config.is_encoder_decoder:
            raise InputError(
                f"llm.model: {settings.model} is an encoder-decoder model ({config.model_type}); use a "
                "decoder-only instruction-tuned model, such as Llama, Mistral or Qwen"
            )
        max_context_length = getattr(config.get_text_config(), "max_position_embeddings", None)
        context_length = settings.context or max_context_length
        if context_length is None:
            raise InputError(f"llm.context: {settings.model} does not state its context length; set it")
        if max_context_length and context_length > max_context_length:
            raise InputError(
                f"llm.context: {settings.model} supports at most {max_context_length} tokens; lower it"
            )
        self.max_prompt_tokens: int = context_length - settings.max_tokens
        if self.max_prompt_tokens <= 0:
            raise InputError(
                f"llm.max_tokens must be less than the context length ({context_length}); lower it"
            )
        special_tokens = [
            token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special
        ]
        self._special_token_pattern = re.compile("|".join(map(re.escape, special_tokens)) or "(?!)")
        # A server may return the reasoning separately from the reply.
        if settings.backend != "server" and thinking.forces_reasoning(
            self.tokenizer.batch_decode(self.encode(["a"]))[0]
        ):
            raise thinking.create_thinking_error(settings.model)

    def build_messages(self, prompt: str) -> list[dict[str, str]]:
        # Insert a space so that special-token text in a record, such as end-of-turn, is tokenized as text.
        text = self._special_token_pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", prompt)
        return [{"role": "user", "content": text}]

    def encode(self, prompts: list[str]) -> list[list[int]]:
        """Return the token ids of each prompt, wrapped in the chat template if the model has one."""
        chats = [self.build_messages(prompt) for prompt in prompts]
        if self.tokenizer.chat_template is None:
            return self.tokenizer([chat[0]["content"] for chat in chats])["input_ids"]
        return self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, return_dict=False, **thinking.TEMPLATE_OPTIONS
        )

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def compute_token_ends(self, tokens: Sequence[int]) -> list[int]:
        """Return the offset in the decoded text at which each token ends."""
        return [len(self.decode(tokens[: index + 1])) for index in range(len(tokens))]

    def count_tokens(self, prompts: list[str]) -> list[int]:
        return [
            len(token_ids)
            for batch in itertools.batched(prompts, 1024, strict=False)
            for token_ids in self.encode(list(batch))
        ]
