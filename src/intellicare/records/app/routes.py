"""The HTTP interface. Every call is a POST with a JSON body, so no URL holds patient data."""

import logging
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from intellicare.errors import InputError
from intellicare.records import finalize, pipeline
from intellicare.records.app import (
    actions,
    document_views,
    edits,
    era_actions,
    item_views,
    page_images,
    requests,
    session_views,
)
from intellicare.records.app.security import AccessMiddleware
from intellicare.records.app.session import ReviewSession

type _Handler = Callable[[ReviewSession, Any], dict[str, Any]]

# These run on the event loop, one at a time, so the session needs no lock.
_HANDLERS: dict[str, tuple[type[requests.RequestBody], _Handler]] = {
    "session": (requests.RequestBody, session_views.describe_session),
    "status": (requests.RequestBody, session_views.describe_status),
    "codes": (requests.CodeRequest, session_views.search_codes),
    "item": (requests.NavigationRequest, item_views.navigate_queue),
    "occurrences": (requests.QueueRequest, item_views.list_occurrences),
    "draft": (requests.EditRequest, item_views.draft_value),
    "timeline": (requests.PatientRequest, item_views.describe_timeline),
    "blocks": (requests.BlockRequest, document_views.describe_blocks),
    "find": (requests.FindRequest, document_views.find_text),
    "documents": (requests.DocumentListRequest, document_views.list_documents),
    "check": (requests.EditRequest, actions.check_form),
    "verdict": (requests.VerdictRequest, actions.submit_verdict),
    "undo": (requests.QueueRequest, actions.undo_action),
    "preview-completion": (requests.CompletionRequest, actions.preview_completion),
    "complete": (requests.CompletionRequest, actions.complete_document),
    "split": (requests.SplitRequest, era_actions.split_era),
    "merge": (requests.MergeRequest, era_actions.merge_eras),
}

_logger = logging.getLogger(__name__)


def _create_route(name: str, respond: Callable[[bytes], Awaitable[Response]]) -> Route:
    async def handle_request(request: Request) -> Response:
        try:
            return await respond(await request.body())
        except InputError as error:
            return JSONResponse({"error": str(error)}, 422)
        except ValidationError:
            return JSONResponse({"error": "the request is malformed"}, 400)
        except Exception as error:
            # The exception's message is omitted, because it may quote a patient's value.
            cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
            _logger.error("%s in /api/%s\n%s", cause, name, "".join(traceback.format_tb(error.__traceback__)))
            return JSONResponse({"error": f"the server failed ({cause}); see its output"}, 500)

    return Route(f"/api/{name}", handle_request, methods=["POST"])


def create_application(session: ReviewSession, token: str, input_directory: Path | None) -> Starlette:
    """`input_directory` contains the original files, from which page images are rendered."""

    def create_json_route(name: str, body_type: type[requests.RequestBody], handler: _Handler) -> Route:
        async def respond(body: bytes) -> Response:
            request = body_type.model_validate_json(body)
            session.refresh()
            return JSONResponse(handler(session, request))

        return _create_route(name, respond)

    async def send_page_image(body: bytes) -> Response:
        request = requests.PageRequest.model_validate_json(body)
        document = edits.get_document(session.get_patient(request.patient), request.document_id)
        if not document["first_page"] <= request.page <= document["last_page"]:
            raise InputError("the document has no such page")
        image = await run_in_threadpool(
            page_images.render_page, input_directory, document["file"], request.page
        )
        return Response(image, media_type="image/jpeg")

    async def publish_tables(body: bytes) -> Response:
        session.refresh()
        await run_in_threadpool(pipeline.publish, session.directory, session.settings)
        tasks = await run_in_threadpool(finalize.find_outdated_tasks, session.directory)
        return JSONResponse({"outdated_tasks": sorted(tasks)})

    return Starlette(
        routes=[
            *(create_json_route(name, *handler) for name, handler in _HANDLERS.items()),
            _create_route("page", send_page_image),
            _create_route("publish", publish_tables),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(AccessMiddleware, token)],
    )
