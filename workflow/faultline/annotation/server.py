"""The annotation pages. Everything is behind a worker's secret link."""

from collections.abc import Sequence
from typing import Annotated, Any

from flask import Flask, Response, abort, g, request
from pydantic import BaseModel, Field, ValidationError

from faultline.annotation.links import Links
from faultline.annotation.tasks import Expired, Tasks
from faultline.errors import FaultlineError

MOST_BYTES = 2**18  # of a request
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Submission(BaseModel):
    task: Annotated[int, Field(ge=0, lt=2**63)] | Annotated[str, Field(pattern="^[a-z]")]
    value: Any
    confidence: float = Field(default=1, gt=0, le=1)


def create_app(links: Links, sources: Sequence[Tasks]) -> Flask:
    """A worker gets tasks from the first of the `sources` that has one for them."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.url_value_preprocessor
    def identify(endpoint: str | None, values: dict[str, Any] | None) -> None:
        if values and "token" in values:
            g.worker = links.worker(values.pop("token")) or abort(404)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(404)
    def unknown(_: Exception) -> tuple[str, int]:
        return "Open the personal link that `faultline annotate` printed for you.", 404

    @app.errorhandler(FaultlineError)
    def refused(error: FaultlineError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, Expired) else 400

    @app.get("/w/<token>/")
    def page() -> Response:
        return app.send_static_file("page.html")

    @app.post("/w/<token>/task")
    def task() -> dict[str, Any]:
        offer = next(filter(None, (source.offer(g.worker) for source in sources)), None)
        states = [source.progress(g.worker) for source in sources]
        return {
            "worker": g.worker,
            "done": sum(state.done for state in states),
            "waiting": sum(state.waiting for state in states),
            "exported": sum(state.exported for state in states),
            "remarks": [state.remark for state in states if state.remark],
            **(offer or {}),
        }

    @app.post("/w/<token>/answer")
    def answer() -> dict[str, bool]:
        try:
            given = _Submission.model_validate_json(request.get_data())
        except ValidationError as error:
            raise FaultlineError("The answer is malformed. Reload the page.") from error
        if not any(s.submit(g.worker, given.task, given.value, given.confidence) for s in sources):
            raise Expired("This task is no longer asked.")
        return {"saved": True}

    @app.get("/w/<token>/<kind>/<name>")
    def content(kind: str, name: str) -> Response:
        found = next(filter(None, (one.content(kind, name) for one in sources)), None) or abort(404)
        # A browser seeks in a sound only if it may ask for a part of it.
        response = Response(found.data, mimetype=found.mimetype)
        response.make_conditional(request, accept_ranges=True, complete_length=len(found.data))
        return response

    return app
