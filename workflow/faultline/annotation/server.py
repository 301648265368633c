"""The annotation pages. Everything is behind a worker's secret link."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from flask import Flask, Response, abort, g, request
from pydantic import BaseModel, Field, ValidationError

from faultline.annotation.database import WorkerLinks
from faultline.annotation.tasks import Expired, TaskSource
from faultline.errors import FaultlineError

MAX_REQUEST_BYTES = 2**18
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _PostedAnswer(BaseModel):
    task: Annotated[int, Field(ge=0, lt=2**63)] | Annotated[str, Field(pattern="^[a-z]")]
    value: object  # checked by the stage whose task it is
    confidence: float = Field(default=1, gt=0, le=1)


def create_app(links: WorkerLinks, sources: Sequence[TaskSource]) -> Flask:
    """A worker gets tasks from the first of the `sources` that has one for them."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.url_value_preprocessor
    def identify_worker(endpoint: str | None, values: dict[str, str] | None) -> None:
        if values and "token" in values:
            g.worker = links.worker(values.pop("token"))
            if not g.worker:
                abort(404)

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        return response

    @app.errorhandler(404)
    def explain_unknown_link(_: Exception) -> tuple[str, int]:
        advice = (
            "This link does not work, or has been revoked. Any answers that you gave are kept. Ask "
            "whoever runs this audit for your personal link, which `faultline annotate` prints."
        )
        return advice, 404

    @app.errorhandler(FaultlineError)
    def explain_refusal(error: FaultlineError) -> tuple[dict[str, str], int]:
        status = 409 if isinstance(error, Expired) else 400
        return {"error": str(error)}, status

    @app.get("/w/<token>/")
    def send_page() -> Response:
        return app.send_static_file("page.html")

    @app.post("/w/<token>/task")
    def send_next_task() -> dict[str, object]:
        offer = _first_offer(sources, g.worker)
        progresses = [source.progress(g.worker) for source in sources]
        return {
            "worker": g.worker,
            "done": sum(progress.done for progress in progresses),
            "waiting": sum(progress.waiting for progress in progresses),
            "exported": sum(progress.exported for progress in progresses),
            "remarks": [progress.remark for progress in progresses if progress.remark],
            **offer,
        }

    @app.post("/w/<token>/answer")
    def save_answer() -> dict[str, bool]:
        try:
            answer = _PostedAnswer.model_validate_json(request.get_data())
        except ValidationError as error:
            raise FaultlineError("The answer is malformed. Reload the page.") from error
        for source in sources:
            if source.submit(g.worker, answer.task, answer.value, answer.confidence):
                return {"saved": True}
        raise Expired("This task is no longer asked.")

    @app.get("/w/<token>/<kind>/<name>")
    def send_media(kind: str, name: str) -> Response:
        for source in sources:
            if media := source.content(kind, name):
                response = Response(media.data, mimetype=media.mimetype)
                # A browser seeks in a sound only if it may ask for a part of it.
                response.make_conditional(
                    request, accept_ranges=True, complete_length=len(media.data)
                )
                return response
        abort(404)

    return app


def _first_offer(sources: Sequence[TaskSource], worker: str) -> Mapping[str, object]:
    for source in sources:
        if offer := source.offer(worker):
            return offer
    return {}
