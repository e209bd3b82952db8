"""Models that are small enough to create and train within a test."""

import json

import tokenizers
import torch
import transformers

TOKENIZER_CORPUS = (
    "the patient has acute chronic heart kidney failure and sepsis with a high or low risk of death"
)
CHAT_TEMPLATE = "{% for m in messages %}<|user|>{{ m['content'] }}<|end|>{% endfor %}<|assistant|>"
MODEL_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def train_tokenizer(special_tokens, post_processor=None, texts=(TOKENIZER_CORPUS,), **token_options):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=special_tokens, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = post_processor or tokenizers.processors.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **token_options)


def save_language_model(directory, texts):
    """Save an untrained Llama model with a token for each word of `texts`, and return `directory`."""
    tokenizer = train_tokenizer(["<|end|>", "<|user|>", "<|assistant|>"], texts=texts, eos_token="<|end|>")
    tokenizer.chat_template = CHAT_TEMPLATE
    sizes = MODEL_SIZES | {"hidden_size": 64, "intermediate_size": 128, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.1, **sizes
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def save_embedder(directory, pooling="mean_tokens", **sizes):
    """Save an untrained sentence-transformers model to `directory` and return that path."""
    post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 1), ("[SEP]", 2)]
    )
    tokenizer = train_tokenizer(["[PAD]", "[CLS]", "[SEP]"], post_processor, pad_token="[PAD]")
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.2, **MODEL_SIZES | sizes)
    transformers.BertModel(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "modules.json": [
            {
                "idx": index,
                "name": str(index),
                "path": path,
                "type": f"sentence_transformers.models.{kind}",
            }
            for index, (path, kind) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": 34},
        "1_Pooling/config.json": {
            "word_embedding_dimension": config.hidden_size,
            "pooling_mode_mean_tokens": False,
        }
        | {f"pooling_mode_{pooling}": True},
    }
    (directory / "1_Pooling").mkdir()
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    return directory
