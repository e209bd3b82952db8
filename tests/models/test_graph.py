import json

import numpy as np
import pandas as pd
import pytest
import support
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from intellicare.errors import InputError
from intellicare.models.graph import KnowledgeGraph
from intellicare.models.graph_building import build_graph
from intellicare.models.linkage import cluster_by_average_linkage
from intellicare.models.triples import Triple, generate_triples, parse_relation_pairs, read_triples

GROUPS = pd.DataFrame(
    [
        ("conditions", "CCSCM:108", "Heart failure"),
        ("medications", "ATC:C03C", "Loop diuretics"),
        ("procedures", "CCSPROC:216", "Ventilation"),
    ],
    columns=["kind", "group", "title"],
)
VALID_TSV = (
    "group\thead\trelation\ttail\n"
    "CCSCM:108\theart failure\tcauses\tœdema, of the legs\n"
    "loop diuretics\tfurosemide\ttreats\tNA\n"
    "CCSCM:1\ttuberculosis\tcauses\tcough\n"
)
TRIPLES = [
    Triple(0, "heart failure", "causes", "œdema, of the legs"),
    Triple(1, "furosemide", "treats", "NA"),
]


def read_content(tmp_path, content):
    (tmp_path / "triples.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_triples(tmp_path / "triples.tsv", GROUPS)


@pytest.mark.parametrize(
    "content",
    [
        VALID_TSV,
        "\ufeff" + VALID_TSV.replace("\n", "\r\n"),
        VALID_TSV.replace("\n", "\r").rstrip(),
        "Our graph, version 2\n\n" + VALID_TSV.replace("\n", "\t\t\n\t\t\t\n"),
        VALID_TSV.replace("group\thead", "Group \tHEAD").replace("\t", " \t "),
        VALID_TSV.replace("\t", ";"),
        "".join(",".join(f'"{cell}"' for cell in line.split("\t")) + "\n" for line in VALID_TSV.splitlines()),
        "".join("\t".join(["source", *line.split("\t")[::-1]]) + "\n" for line in VALID_TSV.splitlines()),
        VALID_TSV + VALID_TSV,
        VALID_TSV.replace("CCSCM", "\uff23CSCM").replace("loop ", "loop\xa0"),
    ],
)
def test_read_triples_accepts_format_variants(tmp_path, content):
    assert read_content(tmp_path, content) == TRIPLES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header row"),
        (VALID_TSV.replace("relation", "verb"), "needs a header row"),
        (VALID_TSV.replace("tail", "tail\thead"), "duplicate column name"),
        (VALID_TSV.encode("cp1252"), "save it as UTF-8"),
        (VALID_TSV.encode("utf-16"), "save it as UTF-8"),
        (VALID_TSV.replace("\ttreats", "\t"), "row 3, column relation"),
        (VALID_TSV.replace("\tNA", ""), "row 3, column tail"),
        (VALID_TSV.replace("\tfurosemide", '\t"furosemide'), "row 3"),
        (VALID_TSV.replace("\t", ","), "row 2: more cells"),
        (VALID_TSV.replace("cough", "x" * 1001), "row 4, column tail"),
        (VALID_TSV.replace("cough", "x" * 200_000), "row 4"),
        ("group\thead\trelation\ttail\n428.0\ta\tb\tc\n", "no row of"),
        (VALID_TSV + "".join(f"CCSCM:108\ta\tb\t{n}\n" for n in range(1000)), "over 1,000 triples"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_read_triples_rejects_invalid_file(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        read_content(tmp_path, content)
    assert "triples.tsv" in str(error.value)


def test_truncated_response_yields_complete_pairs():
    expected_pairs = [("causes", 'a "bad" cough'), ("treated with", "rest")]
    text = json.dumps(
        {"facts": [{"relation": relation, "entity": entity} for relation, entity in expected_pairs]}
    )
    results = [parse_relation_pairs(text[:end]) for end in range(len(text) + 1)]
    assert {tuple(pairs) for pairs in results} == {(), tuple(expected_pairs[:1]), tuple(expected_pairs)}
    for invalid_response in ("Certainly!", "[1]", '{"facts": [{"relation": 1, "entity": " "}]}'):
        assert parse_relation_pairs(invalid_response) == []


def test_generate_triples_rejects_zero_samples():
    params = support.make_params({"llm.samples": 0})
    with pytest.raises(InputError, match=r"graph\.triples"):
        generate_triples(GROUPS, 5, params.llm, params.compute)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 700), st.sampled_from([0.02, 0.15, 0.6, 2.0]))
def test_average_linkage_matches_scipy(seed, vector_count, distance):
    vectors = np.random.default_rng(seed).normal(size=(vector_count, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = fcluster(linkage(vectors, "average", "cosine"), distance, "distance")
    assert (
        cluster_by_average_linkage(torch.tensor(vectors), distance).tolist()
        == pd.factorize(expected)[0].tolist()
    )


def test_average_linkage_handles_duplicates_and_single_vector():
    assert cluster_by_average_linkage(torch.eye(3).repeat(9, 1), 0.15).tolist() == [0, 1, 2] * 9
    assert cluster_by_average_linkage(torch.eye(1), 0.15).tolist() == [0]


def test_graph_merges_synonyms_and_round_trips(embed, tmp_path):
    def embed_with_synonyms(names):
        return embed(
            [{"cardiac failure": "heart failure", "leads to": "causes"}.get(name, name) for name in names]
        )

    triples = [
        Triple(0, "Heart_Failure", "causes", "oedema"),
        Triple(0, "cardiac failure", "leads to", "Oedema"),
        Triple(1, "loop diuretics", "treats", "cardiac failure"),
    ]
    build_graph(GROUPS, triples, embed_with_synonyms, 0.15).save(tmp_path)
    graph = KnowledgeGraph.load(tmp_path)
    assert graph.groups == list(zip(GROUPS["kind"], GROUPS["group"], strict=True))
    assert (len(graph.entities), len(graph.relations), len(graph.triples)) == (4, 2, 2)
    assert graph.triples[0, 1] == graph.triples[1, 3] == graph.own[0]
    np.testing.assert_allclose(graph.entities[graph.own[2]], embed(["ventilation"])[0], atol=1e-3)
