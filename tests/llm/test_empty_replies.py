"""Empty replies are retried and never cached. The transformers back end runs, with replies blanked."""

import contextlib
import sqlite3

import pytest

from intellicare.errors import InputError
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.generate import generate
from intellicare.llm.job import MAX_ATTEMPTS


def generate_samples(prompts, params, **options):
    return generate(prompts, params.llm, params.compute, **options)


def execute_sql(params, statement, *values):
    with contextlib.closing(sqlite3.connect(params.compute.store, autocommit=True)) as connection:
        return connection.execute(statement, values).fetchall()


@pytest.fixture
def blank_replies(monkeypatch):
    """Blank the replies whose `Result` satisfies a predicate, and collect all results in a list."""
    original_generate = TransformersBackend.generate

    def install_patch(predicate):
        received = []

        def generate_blanked(*arguments):
            for results in original_generate(*arguments):
                received.extend(results)
                yield [
                    result._replace(sample=result.sample._replace(text=" \n"))
                    if predicate(result)
                    else result
                    for result in results
                ]

        monkeypatch.setattr(TransformersBackend, "generate", generate_blanked)
        return received

    return install_patch


def test_an_empty_reply_is_retried_with_a_reproducible_seed(make_params, blank_replies, tmp_path):
    (original,) = generate_samples(["sepsis"], make_params({"compute.store": tmp_path / "original"}))
    blank_replies(lambda result: result.number == 2)
    (retried,) = generate_samples(["sepsis"], make_params())
    assert [new == old for new, old in zip(retried, original, strict=True)] == [True, True, False, True]
    rows = execute_sql(make_params(), "SELECT sample, text FROM samples ORDER BY sample")
    assert rows == [(index, sample.text) for index, sample in enumerate(retried)]
    assert retried[2].text.strip()
    assert generate_samples(["sepsis"], make_params({"compute.store": tmp_path / "other"})) == [retried]


@pytest.mark.parametrize("text", ["", " \n\t", "\N{NO-BREAK SPACE}"])
def test_a_stored_empty_reply_is_replaced(make_params, blank_replies, text):
    params = make_params()
    (expected,) = generate_samples(["sepsis"], params)
    execute_sql(params, "UPDATE samples SET text = ?, perplexity = 1, tokens = 1 WHERE sample = 1", text)
    received = blank_replies(lambda _: False)
    for _ in range(2):
        (samples,) = generate_samples(["sepsis"], params)
        assert [(sample.text, sample.tokens) for sample in samples] == [
            (sample.text, sample.tokens) for sample in expected
        ]
    assert [result.number for result in received] == [1]


def test_a_persistently_empty_reply_is_an_error_and_other_samples_are_stored(make_params, blank_replies):
    params = make_params({"llm.samples": 2})
    received = blank_replies(lambda result: result.prompt == "confidential")
    with pytest.raises(InputError, match=f"2 samples were empty in each of {MAX_ATTEMPTS}") as error:
        generate_samples(["confidential", "sepsis"], params)
    assert "confidential" not in str(error.value)
    assert sum(result.prompt == "confidential" for result in received) == 2 * MAX_ATTEMPTS
    assert execute_sql(params, "SELECT count(*) FROM samples") == [(2,)]


def test_run_fails_early_if_all_replies_are_empty(make_params, blank_replies, monkeypatch):
    monkeypatch.setattr(TransformersBackend, "width", 4)
    params, received = make_params({"llm.max_tokens": 2}), blank_replies(lambda _: True)
    with pytest.raises(InputError, match=r"replies were all empty.*llm\.max_tokens \(2\)"):
        generate_samples([f"patient {index}" for index in range(50)], params)
    assert len(received) == 8
    assert execute_sql(params, "SELECT count(*) FROM samples") == [(0,)]


def test_an_empty_json_array_is_a_valid_reply(make_params):
    params = make_params({"llm.samples": 1})
    ((sample,),) = generate_samples(["sepsis"], params, schema={"type": "array", "maxItems": 0})
    assert sample.text == "[]"
    assert execute_sql(params, "SELECT text FROM samples") == [("[]",)]
