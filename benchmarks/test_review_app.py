"""The time from a verdict's key until the next item is displayed, in a real browser, on synthetic notes."""

import statistics
import time

import pytest
import record_review
from review_app import ReviewPage, ReviewServer, launch_browser

MENTION_COUNT, PAGE_COUNT, VERDICT_COUNT = 100_000, 1000, 40
MAX_MILLISECONDS = 200
TERMS = {"hypertension": "conditions", "lisinopril": "medications", "biopsy": "procedures", "sodium": "labs"}
LINE = "Also seen today: {:<12}"  # 100 of them fill a page

_MEASURE_VERDICT = """async (key) => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const options = { attributeFilter: ["data-busy"] };
    await new Promise((resolve) => new MutationObserver(resolve).observe(document.body, options));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""


def write_directory(directory, document_count):
    """Write MENTION_COUNT mentions on PAGE_COUNT pages, in `document_count` documents of one patient each."""
    terms = list(TERMS) * (MENTION_COUNT // PAGE_COUNT // len(TERMS))
    page = "".join(LINE.format(term) + ".\n"[index % 4 == 3] for index, term in enumerate(terms)) + "\f"
    page_count = PAGE_COUNT // document_count
    notes = {
        f"d{index}": (f"p{index + 1}", "2021-03-04", page * page_count) for index in range(document_count)
    }
    template, line_length = record_review.make_mention("a", "cold"), len(page) // len(terms)
    mentions = [
        template
        | {
            "item_id": f"{document_id} {page_index} {index}",
            "patient_id": patient_id,
            "document_id": document_id,
        }
        | {"kind": TERMS[term], "text": term, "start": start, "end": start + len(term)}
        for document_id, (patient_id, *_) in notes.items()
        for page_index in range(page_count)
        for index, term in enumerate(terms)
        for start in [page_index * len(page) + index * line_length + LINE.index("{")]
    ]
    assert len(mentions) == MENTION_COUNT
    record_review.write_proposals(directory, notes, mentions=mentions, drug_eras=[])
    record_review.write_uncertainty(directory)


@pytest.mark.parametrize("document_count", [1, PAGE_COUNT])
def test_verdict_latency(tmp_path, document_count):
    write_directory(tmp_path / "out", document_count)
    start = time.perf_counter()
    with ReviewServer(tmp_path / "out", "A") as server:
        start_seconds = time.perf_counter() - start
        with launch_browser() as browser:
            app = ReviewPage(browser).open(server)
            times = [app.page.evaluate(_MEASURE_VERDICT, "ar"[index % 2]) for index in range(VERDICT_COUNT)]
            assert app.read_text("#progress").startswith(f"{VERDICT_COUNT} done")
    percentile = statistics.quantiles(times, n=20)[-1]
    print(
        f"\n{document_count} documents: start {start_seconds:.1f} s; verdict and next item: "
        f"median {statistics.median(times):.0f} ms, 95th percentile {percentile:.0f} ms"
    )
    assert percentile < MAX_MILLISECONDS
