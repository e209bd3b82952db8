"""Check the `server` back end against llama.cpp's server, and the `vllm` back end against vLLM's CPU build.

The first needs `llama-server` on PATH, and the second the environment of scripts/vllm-cpu.sh.
"""

import json
import subprocess

import pytest
import support
import tiny
import yaml
from llama_server import serve_model
from safetensors.numpy import load_file, save_file

from intellicare.errors import InputError
from intellicare.llm.answer_scores import score_answers
from intellicare.llm.generate import LlmSession

PROMPTS = ["the patient has sepsis", "a high risk of death"]
GGUF_TENSOR_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "lm_head": "output",
    "model.layers": "blk",
    "post_attention_layernorm": "ffn_norm",
    "input_layernorm": "attn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{name}_proj": f"attn_{name}" for name in "qkv"},
    **{f"mlp.{name}_proj": f"ffn_{name}" for name in ("gate", "up", "down")},
}
VLLM_SCRIPT = """
from pathlib import Path
from intellicare.config import load_params
from intellicare.llm.answer_scores import score_answers
from intellicare.llm.generate import LlmSession

params = load_params(Path("params.yaml"), Path())
sessions = [LlmSession(params.llm.model_copy(update={"seed": seed}), params.compute) for seed in (0, 1)]
for session in sessions:  # the second engine replaces the first
    ((sample,),) = session.generate(["What is high blood pressure?"], None, greedy=True)
    print("perplexity", sample.perplexity)
print("scores", *score_answers(session, ["Is sepsis dangerous? Answer Yes or No."], ["Yes", "No"])[0])
"""


def write_gguf(model_directory):
    """Convert a model of `tiny.save_language_model`, and return the path of the GGUF file."""
    gguf = pytest.importorskip("gguf")
    config = json.loads((model_directory / "config.json").read_text())
    tokenizer = json.loads((model_directory / "tokenizer.json").read_text())
    writer = gguf.GGUFWriter(model_directory / "model.gguf", "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, special_count = tokenizer["model"]["vocab"], len(tokenizer["added_tokens"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [gguf.TokenType.CONTROL] * special_count + [gguf.TokenType.NORMAL] * (len(vocabulary) - special_count)
    )
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(tiny.CHAT_TEMPLATE)
    for name, weight in load_file(model_directory / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves the halves that RoPE rotates
            halves = weight.reshape(-1, 2, config["head_dim"] // 2, config["hidden_size"])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        for part, gguf_part in GGUF_TENSOR_NAMES.items():
            name = name.replace(part, gguf_part)
        writer.add_tensor(name, weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return model_directory / "model.gguf"


@pytest.fixture(scope="module")
def open_session(tmp_path_factory):
    directory = tiny.save_language_model(tmp_path_factory.mktemp("model"), [tiny.TOKENIZER_CORPUS])
    # A random model would emit incomplete UTF-8 sequences, which llama.cpp omits from its log-probabilities.
    tiny_weights = load_file(directory / "model.safetensors")
    for token, index in json.loads((directory / "tokenizer.json").read_text())["model"]["vocab"].items():
        tiny_weights["lm_head.weight"][index] *= 5 * token.removeprefix("Ġ").isascii()
    save_file(tiny_weights, directory / "model.safetensors", {"format": "pt"})
    overrides = {
        "llm.model": directory,
        "llm.dtype": "float32",
        "llm.max_tokens": 8,
        "compute.device": "cpu",
        "compute.store": tmp_path_factory.mktemp("store") / "generations.sqlite",
    }

    def create_session(backend, **settings):
        params = support.make_params(overrides | {"llm.backend": backend, "compute.server_url": f"{url}/v1"})
        return LlmSession(params.llm.model_copy(update=settings), params.compute)

    options = ["--ctx-size", "256", "--parallel", "1", "--threads", "1"]
    with serve_model(write_gguf(directory), options) as url:
        yield create_session


def test_llama_cpp_greedy_reply_matches_transformers(open_session):
    actual, expected = (
        open_session(name).generate(PROMPTS, None, True) for name in ("server", "transformers")
    )
    for (sample,), (expected_sample,) in zip(actual, expected, strict=True):
        assert (sample.text, sample.tokens) == (expected_sample.text, expected_sample.tokens)
        assert sample.perplexity == pytest.approx(expected_sample.perplexity, rel=0.01)


def test_llama_cpp_answer_scores_match_transformers(open_session):
    server, local = open_session("server"), open_session("transformers")
    prompts = PROMPTS[:1]  # the other prompt's most probable token is whitespace
    ((sample,),) = open_session("transformers", max_tokens=1).generate(prompts, None, True)
    answers = [sample.text.strip()]  # the most probable token, which the server must list
    expected = score_answers(local, prompts, answers)
    assert score_answers(server, prompts, answers) == pytest.approx(expected, abs=0.05)


def test_llama_cpp_applies_seeds_and_schema(open_session):
    session = open_session("server", temperature=0.9, top_p=0.8, max_tokens=16)
    assert all(len({sample.text for sample in samples}) > 1 for samples in session.generate(PROMPTS, None))
    (samples,) = session.generate(PROMPTS[:1], {"enum": ["low", "high"]})
    assert {sample.text.strip('`json\n\t" ') for sample in samples} <= {"low", "high"}


def test_llama_cpp_rejects_prompt_beyond_its_context(open_session):
    with pytest.raises(InputError, match=r"llm\.context"):
        open_session("server").generate([" sepsis" * 400], None)


@pytest.mark.skipif(not (support.ROOT / ".venv-vllm").exists(), reason="scripts/vllm-cpu.sh has not been run")
def test_vllm_matches_transformers_and_replaces_its_engine(tmp_path):
    overrides = {"llm.dtype": "float32", "llm.max_tokens": 8, "compute.store": tmp_path / "store.sqlite"}
    perplexities, scores = [], []
    for backend in ("transformers", "vllm"):
        values = support.load_param_values(overrides | {"llm.backend": backend})
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(values))
        command = [support.ROOT / "scripts/vllm-cpu.sh", "python", "-c", VLLM_SCRIPT]
        lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
        perplexities += [float(line.split()[1]) for line in lines if line.startswith("perplexity ")]
        scores += [list(map(float, line.split()[1:])) for line in lines if line.startswith("scores ")]
    expected_scores, actual_scores = scores
    assert actual_scores == pytest.approx(expected_scores, abs=0.05)
    assert perplexities == pytest.approx(perplexities[:1] * 4, rel=0.01)
