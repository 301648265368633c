"""The annotation pages. Everything is behind a worker's secret link."""

import secrets
from collections import Counter
from typing import Any

from flask import Flask, Response, abort, g, request
from pydantic import BaseModel, Field, ValidationError

from faultline.core.data.overlay import shown
from faultline.core.errors import FaultlineError
from faultline.stages.mechanisms.annotation.desk import Desk, Expired
from faultline.stages.mechanisms.annotation.questions import Gallery, question
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.answers import CONFIDENCE, Task
from faultline.stages.mechanisms.concepts import term
from faultline.stages.mechanisms.pictures import encoded, hot_areas
from faultline.stages.mechanisms.study import Study

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_SUGGESTED = 300


class _Submission(BaseModel):
    task: int = Field(ge=0, lt=2**63)
    value: Any
    confidence: float = Field(gt=0, le=1)


def _suggestions(study: Study, task: Task) -> dict[str, list[str]]:
    """From the same operation only, so that what the model uses does not shape expectations."""
    answers = (a for t, own in study.answered.items() if t.operation == task.operation for a in own)
    mentions = [m for answer in answers if not isinstance(answer.value, str) for m in answer.value]
    words = {
        "elements": Counter(term(m.element) for m in mentions),
        "attributes": Counter(term(one) for m in mentions for one in m.attributes),
    }
    return {key: [word for word, _ in own.most_common(_SUGGESTED)] for key, own in words.items()}


def create_app(desk: Desk, gallery: Gallery | None) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 2**18
    app.json.sort_keys = False  # type: ignore[attr-defined]
    with transaction(desk.path) as store:
        tokens = store.tokens()

    @app.url_value_preprocessor
    def identify(endpoint: str | None, values: dict[str, Any] | None) -> None:
        if values and "token" in values:
            given = values.pop("token").encode()
            known = (
                n for n, token in tokens.items() if secrets.compare_digest(token.encode(), given)
            )
            g.worker = next(known, None) or abort(404)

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
        lease, study = desk.next_task(g.worker)
        done, waiting = len(desk.done(g.worker)), sum(study.wanted.values())
        progress = {"worker": g.worker, "done": done, "waiting": waiting}
        if not lease:
            return progress
        asked = question(lease.task, study)
        areas = []
        if gallery and lease.task.operation == "annotate" and asked.pictures:
            areas = [box for _, box in hot_areas(gallery.maps[asked.pictures[0][0]])]
        return progress | {
            "task": lease.id,
            "operation": lease.task.operation,
            "text": asked.text,
            "choices": asked.choices,
            "pictures": [f"{'map' if own else 'image'}/{i}.png" for i, own in asked.pictures],
            "box": asked.box,
            "areas": areas,
            "confidence": CONFIDENCE,
            **_suggestions(study, lease.task),
        }

    @app.post("/w/<token>/answer")
    def answer() -> dict[str, bool]:
        try:
            given = _Submission.model_validate_json(request.get_data())
        except ValidationError as error:
            raise FaultlineError("The answer is malformed. Reload the page.") from error
        desk.submit(g.worker, given.task, given.value, given.confidence)
        return {"saved": True}

    @app.get("/w/<token>/<any(image, map):kind>/<int:position>.png")
    def picture(kind: str, position: int) -> Response:
        if not gallery or position >= len(gallery.pictures):
            abort(404)
        heat = gallery.maps[position] if kind == "map" else None
        return Response(encoded(shown(gallery.pictures[position], heat)), mimetype="image/png")

    return app
