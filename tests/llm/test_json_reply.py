import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intellicare.llm.json_reply import extract_json, find_item_spans
from intellicare.models.triples import parse_relation_pairs
from intellicare.records import tasks

WRAPPERS = [
    ("", ""),
    ("\n ", " \n"),
    ("```json\n", "\n```"),
    ("~~~json\n", "\n~~~"),
    ("``` json\n", "\n```"),
    ("```", "```\n"),
    ("Here is the list [1]:\r\n```JSON\r\n", "\r\n```\r\nDone."),
]
strings = st.text('a ,[]{}"\\`\né', max_size=6) | st.just("```json")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(strings | st.dictionaries(strings, strings, max_size=2), max_size=4),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from([",", ", ", " , "]),
    st.sampled_from(WRAPPERS),
)
def test_values_and_item_spans_do_not_depend_on_formatting(items, indent, separator, wrapper):
    text = json.dumps(items, indent=indent, separators=(separator, ": "), ensure_ascii=False).join(wrapper)
    assert json.loads(extract_json(text)) == items
    assert [json.loads(text[start:end]) for start, end in find_item_spans(text, len(items))] == items


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('```json\n[ "gout", "ast', ["gout"]),
        ("```json\ntrue\n```", True),
        ('"```json"', "```json"),
        ("```json\n```", None),
        ("no JSON", None),
    ],
)
def test_task_reply_is_parsed_inside_a_fence(text, expected):
    assert tasks.parse_completion(text) == expected


def test_triples_are_parsed_inside_a_fence():
    text = '```json\n{"facts": [{"relation": "treats", "entity": "gout"}]}\n```'
    assert parse_relation_pairs(text) == [("treats", "gout")]
