"""The fine-tuning loop. With several processes, each computes one shard of every step."""

import collections
import itertools
import json
import math
import time
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm
from transformers import AttentionInterface, AutoModelForCausalLM

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.io.files import write_json
from intellicare.io.hashing import hash_to_hex
from intellicare.llm import hub, weights
from intellicare.llm.config import LlmConfig
from intellicare.llm.tokens import PromptTokenizer
from intellicare.records.inference import model_metadata
from intellicare.records.training.tuning import batches, checkpoint
from intellicare.records.training.tuning.config import TuningConfig
from intellicare.records.training.tuning.dataset import TrainingExampleGroup

CHECKPOINT_INTERVAL_SECONDS = 600


def compute_learning_rate_multiplier(step: int, step_count: int, warmup_fraction: float) -> float:
    """Return the learning-rate multiplier for `step`: linear warmup, then linear decay."""
    warmup_steps = max(1, round(warmup_fraction * step_count))
    return min((step + 1) / warmup_steps, (step_count - step) / (step_count - warmup_steps + 1))


def _load_model(tuning: TuningConfig, llm: LlmConfig, compute: ComputeConfig) -> Any:
    AttentionInterface.register("tries", batches.compute_trie_attention)
    with hub.wrap_load_errors("llm.model", llm.model):
        model_directory = hub.locate_model(llm.model, llm.revision)
        # Without loss scaling, float16 gradients would underflow.
        dtype = "float32" if llm.dtype == "float16" else llm.dtype
        model = weights.load_pretrained(AutoModelForCausalLM, model_directory, compute.device, dtype)
        model.set_attn_implementation("tries")
        layers = model.get_decoder().layers
    frozen_count = int(tuning.frozen * len(layers))
    if tuning.lora_rank is None:
        # Backpropagation stops at the lowest trainable layer, which is why freezing saves time.
        (layers[frozen_count:] if frozen_count else model).requires_grad_(True)
        return model
    import peft

    trainable_ids = {
        id(module) for module in layers[frozen_count:].modules() if isinstance(module, torch.nn.Linear)
    }
    target_names = [name for name, module in model.named_modules() if id(module) in trainable_ids]
    adapter = peft.LoraConfig(
        r=tuning.lora_rank, lora_alpha=2 * tuning.lora_rank, target_modules=target_names
    )
    return peft.get_peft_model(model, adapter)


def compute_loss(model: Any, batch: batches.PackedBatch, label_smoothing: float) -> Tensor:
    """Return the cross-entropy summed over completion tokens. Logits are computed for those only."""
    inputs = {"input_ids": batch.tokens, "position_ids": batch.positions, "masks": batch.masks}
    logits = model(**inputs, logits_to_keep=batch.sources, use_cache=False).logits[0].float()
    return torch.nn.functional.cross_entropy(
        logits, batch.targets, reduction="sum", label_smoothing=label_smoothing
    )


def _fit_model(
    model: Any,
    steps: list[list[list[batches.TokenSequence]]],
    tuning: TuningConfig,
    accelerator: Accelerator,
    checkpoint_file: Path,
) -> list[float]:
    trainable_weights = [weight for weight in model.parameters() if weight.requires_grad]
    # Updates are below bfloat16 resolution, so they accumulate in float32 master weights.
    master_weights = [weight.detach().to(torch.float32, copy=True) for weight in trainable_weights]
    for master_weight in master_weights:
        master_weight.grad = torch.zeros_like(master_weight)
    optimizer = torch.optim.AdamW(master_weights, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    losses, last_save_time = checkpoint.restore_checkpoint(optimizer, checkpoint_file), time.monotonic()
    dtype, rank, process_count = model.dtype, accelerator.process_index, accelerator.num_processes
    prepared_model = accelerator.prepare_model(model)

    def copy_master_weights() -> None:
        for weight, master_weight in zip(trainable_weights, master_weights, strict=True):
            weight.data.copy_(master_weight)
            weight.grad = None

    copy_master_weights()
    progress_options = {
        "desc": "Tuning",
        "unit": "step",
        "smoothing": 0,
        "mininterval": 5,
        "disable": rank > 0,
    }
    for groups in (
        progress_bar := tqdm(steps[len(losses) :], initial=len(losses), total=len(steps), **progress_options)
    ):
        target_count = sum(
            len(sequence.tokens) - sequence.prompt_length for group in groups for sequence in group
        )
        # A process with an empty shard must still take part in the gradient all-reduce.
        shard = groups[rank::process_count]
        batch = batches.collate_groups(shard or groups[:1], accelerator.device, dtype)
        loss_scale = process_count / target_count if shard else 0.0
        mean_loss = compute_loss(prepared_model, batch, tuning.label_smoothing) * loss_scale
        accelerator.backward(mean_loss)
        for weight, master_weight in zip(trainable_weights, master_weights, strict=True):
            master_weight.grad.copy_(weight.grad)
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(master_weights, 1.0, foreach=True)):
            raise InputError(
                f"non-finite gradient at step {len(losses) + 1}; "
                f"lower tuning.learning_rate ({tuning.learning_rate})"
            )
        optimizer.param_groups[0]["lr"] = tuning.learning_rate * compute_learning_rate_multiplier(
            len(losses), len(steps), tuning.warmup
        )
        optimizer.step()
        copy_master_weights()
        losses.append(accelerator.reduce(mean_loss.detach(), "mean").item())
        progress_bar.set_postfix(loss=sum(losses[-20:]) / len(losses[-20:]), refresh=False)
        if rank == 0 and time.monotonic() - last_save_time > CHECKPOINT_INTERVAL_SECONDS:
            checkpoint.save_checkpoint(optimizer, losses, checkpoint_file)
            last_save_time = time.monotonic()
    return losses


def tune_model(
    training_groups: list[TrainingExampleGroup],
    tuning: TuningConfig,
    llm: LlmConfig,
    compute: ComputeConfig,
    output_directory: Path,
) -> None:
    """Write a tuned model that any back end can serve. An interrupted run resumes from its checkpoint."""
    pinned_llm = hub.pin_revision("llm.model", llm)
    prompt_tokenizer = PromptTokenizer(pinned_llm)
    if tuning.compact:
        prompt_tokenizer.tokenizer.chat_template = model_metadata.COMPACT_TEMPLATE
    encoded = (
        group
        for chunk in itertools.batched(training_groups, 256, strict=False)
        for group in batches.tokenize_groups(chunk, prompt_tokenizer)
    )
    steps = list(itertools.islice(batches.batch_into_steps(encoded, tuning.batch_tokens), tuning.steps))
    token_counts: dict[str, int] = collections.Counter()
    for training_group, group in zip(training_groups, itertools.chain(*steps), strict=False):
        token_counts[training_group.corpus] += batches.count_packed_tokens(group)

    # Only a run with identical settings and batches may resume from a checkpoint.
    run_key = json.dumps([pinned_llm.revision, llm.dtype, tuning.model_dump(exclude={"processes"}), steps])
    checkpoint_file = compute.store.parent / f"tuning-{hash_to_hex(run_key, 16)}.safetensors"
    checkpoint_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    accelerator = Accelerator(cpu=compute.device == "cpu", mixed_precision="no")
    torch.manual_seed(tuning.seed)
    torch.set_flush_denormal(True)  # a saturated softmax has many denormal gradients
    model = _load_model(tuning, llm, compute).to(accelerator.device)
    losses = _fit_model(model, steps, tuning, accelerator, checkpoint_file)
    if accelerator.is_main_process:
        (model.merge_and_unload() if tuning.lora_rank else model).save_pretrained(output_directory)
        prompt_tokenizer.tokenizer.save_pretrained(output_directory)
        metadata: dict[str, Any] = {
            "base": Path(pinned_llm.model).name,
            "revision": pinned_llm.revision,
            "compact": tuning.compact,
            "masked": any(group.masked for group in training_groups),
        }
        metadata |= {
            "tokens": dict(sorted(token_counts.items())),
            "losses": [round(value, 4) for value in losses],
        }
        metadata["files"] = model_metadata.get_file_sizes(output_directory)
        write_json(
            {"format": model_metadata.FORMAT} | metadata, output_directory / model_metadata.METADATA_FILE
        )
        checkpoint_file.unlink(missing_ok=True)
    accelerator.end_training()
