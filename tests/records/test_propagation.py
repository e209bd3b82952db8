import pytest
from record_support import ScriptedModel

from intellicare.records.extraction import mentions

FILLER = " It was otherwise a quiet day on the ward" + ", and nothing changed" * 9 + ". "


@pytest.mark.parametrize(
    ("sentences", "predicted", "expected"),
    [
        (["Has gout.", "Gout is better."], "gout", ["gout", "Gout"]),
        (["Has a cold.", "Feet are cold.", "Hands are cold."], "cold", ["cold"]),
        (
            ["Has cystic fibrosis (CF).", "CF is stable.", "CF, cf. above."],
            "cystic fibrosis",
            ["cystic fibrosis", "CF", "CF", "CF"],
        ),
        (["Has pain (BID).", "Takes it BID."], "pain", ["pain"]),
        (["Has prednisone (PO).", "Takes it PO."], "prednisone", ["prednisone"]),
        (["Has ALL.", "That is all, but for ALL1."], "ALL", ["ALL"]),
    ],
)
def test_term_propagates_only_within_its_document(sentences, predicted, expected):
    model = ScriptedModel(lambda request: [predicted] if request.fields["text"].startswith("Has") else [])
    source = FILLER.join(sentences)
    first_mentions, second_mentions = mentions.predict_mentions(
        model, [source, sentences[1]], ["medications"]
    )
    assert [
        source[mention.start : mention.end] for mention in first_mentions
    ] == expected and not second_mentions
    assert [mention.agreement for mention in first_mentions] == [1] + [0] * (len(first_mentions) - 1)
