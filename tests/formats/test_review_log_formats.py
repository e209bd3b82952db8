"""The review application on the records directory and review log that release 0.1.0 wrote."""

import functools
import json

from intellicare.records.app import actions, item_views, requests, session_views
from intellicare.records.app.session import ReviewSession
from intellicare.records.review import log
from intellicare.records.review.config import load_stored_settings


def test_application_extends_a_released_log(extract_study, run_command):
    study = extract_study("records")
    directory = study / "records"
    manifest, released_log = directory / "manifest.json", (directory / log.LOG_PATH).read_bytes()
    original_root = json.loads(manifest.read_text())["model"].rpartition("/")[0]
    manifest.write_text(manifest.read_text().replace(original_root, str(study)))
    expected = json.loads((study / "expected/status.json").read_text())
    session = ReviewSession(directory, "new", functools.partial(load_stored_settings, directory))
    assert session_views.describe_status(session, requests.RequestBody()) == expected

    item = item_views.navigate_queue(session, requests.NavigationRequest())["item"]
    while item:
        request = requests.VerdictRequest(key=item["key"], case_id=item["case_id"], is_rejected=True)
        item = actions.submit_verdict(session, request)["item"]
    assert session_views.describe_status(session, requests.RequestBody()) != expected
    while session.history.actions:
        actions.undo_action(session, requests.QueueRequest())
    assert json.loads(run_command("records", "review", "status", "records", "--json")) == expected
    assert (directory / log.LOG_PATH).read_bytes().startswith(released_log)
