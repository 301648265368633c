"""`faultline annotate`, `export` and `import`: an audit's tasks and answers."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import waitress

from faultline.annotation.database import WorkerLinks
from faultline.annotation.label_studio import parse_export
from faultline.annotation.server import MAX_REQUEST_BYTES, create_app
from faultline.annotation.tasks import LABEL_STUDIO, ImportReceipt, TaskSource
from faultline.cli.asking import Asking
from faultline.errors import FaultlineError, joined, suggestion
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.entry import intake
from faultline.stages.labelling.entry import label_studio as label_projects
from faultline.stages.labelling.entry.pages import LabelTasks
from faultline.stages.labelling.entry.sheet import read_labels
from faultline.stages.mechanisms.annotation.label_studio import read_label_studio, write_tasks
from faultline.stages.mechanisms.annotation.pages import MechanismTasks
from faultline.stages.mechanisms.annotation.seca import read_seca
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.config import Mechanisms
from faultline.stages.mechanisms.purchase import money


def _revoke(links: WorkerLinks, names: list[str]) -> None:
    known = links.tokens()
    for name in (name for name in names if name not in known):
        remedy = suggestion(name, known) if known else "No link has been given out."
        raise FaultlineError(f"Nobody called {name!r} has a link. {remedy}")
    for name in names:
        links.revoke(name)
        print(f"The link of {name} no longer works. Their answers stay.")


def annotate(
    config: Path, audit: str | None, worker: list[str], revoke: list[str], release: bool,
    host: str, port: int,
) -> int:  # fmt: skip
    asking = Asking(config, audit)
    if revoke or release:
        if worker:
            raise FaultlineError("--revoke and --release serve nothing. Use --worker afterwards.")
        _revoke(asking.links(), [name.strip() for name in revoke])
        if release:
            print(f"Released {asking.links().release(LABEL_STUDIO):,} exported task(s).")
        return 0
    if any(not name.strip() or name.strip().startswith((LABEL_STUDIO, "seca ")) for name in worker):
        raise FaultlineError("A worker's name is blank, or kept for imports. Choose another.")
    desk, gallery, batch = asking.ready()
    # Labels come first, since the tasks on mechanisms can give a prediction away.
    sources: list[TaskSource] = [LabelTasks(batch)] if batch else []
    sources += [MechanismTasks(desk, gallery)] if desk else []
    links = asking.links()
    usual = [f"worker {number + 1}" for number in range(desk.inquiry.workers.most if desk else 1)]
    for name in worker or ([] if links.tokens() else usual):
        links.enrol(name.strip())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(
            create_app(links, sources),
            host=host,
            port=port,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise FaultlineError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from error
    port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
    if host not in ("127.0.0.1", "::1", "localhost"):
        print("Warning: others on the network can reach this, and the traffic is not encrypted.")
    print("Give each person their own link, and keep it secret:")
    for name, token in links.tokens().items():
        print(f"  {name}: http://{f'[{host}]' if ':' in host else host}:{port}/w/{token}/")
    print(f"Stop with Ctrl-C. Then, for the report: faultline run {config}", flush=True)
    server.run()
    return 0


def export(config: Path, audit: str | None, folder: Path) -> int:
    desk, gallery, batch = Asking(config, audit).ready()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FaultlineError(f"{folder} is not empty. Name a new folder.")
        if batch:
            written = label_projects.write_tasks(folder, batch)
            print(f"Wrote {written:,} samples to label to {folder}.")
        if desk:
            tasks = desk.export()
            with transaction(desk.path) as store:
                study = desk.study(store)
            write_tasks(folder, tasks, study, gallery)
            cost = sum(count * desk.price(task) for task, count in tasks.items())
            print(f"Wrote {len(tasks)} tasks to {folder}. {money(cost)} is held for their answers.")
    except OSError as error:
        raise FaultlineError(f"{folder}: {error.strerror}. Name another folder.") from error
    return 0


def _json_text(file: Path) -> str | None:
    """None for a sheet."""
    try:
        text = file.read_text("utf-8-sig")
    except OSError as error:
        raise FaultlineError(f"{file}: {error.strerror}. Name a file of answers.") from error
    except UnicodeDecodeError as error:
        if not file.suffix.lower().startswith(".json"):
            return None
        raise FaultlineError(f"{file} is not UTF-8 text. Export it again.") from error
    if file.suffix.lower() in (".csv", ".tsv"):
        return None
    return text if file.suffix.lower().startswith(".json") or text.lstrip()[:1] in "[{" else None


def _label_studios(file: Path, text: str) -> object:
    """Label Studio writes one list. SECA writes an object a line, for which this gives None."""
    first = text.lstrip().partition("\n")[0].strip()
    if not (first.startswith("[") or first == "{" or '"tasks"' in first):
        return None
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise FaultlineError(
            f"{file}, line {error.lineno}: {error.msg}. Export it again."
        ) from error


def _report(receipt: ImportReceipt, count: int, what: str, store: Path) -> None:
    same = count - receipt.new - len(receipt.outdated) - len(receipt.conflicts)
    print(f"Imported {receipt.new:,} {what} into {store}; {same:,} were there already.")
    if receipt.unpaid:
        print(
            f"{receipt.unpaid:,} of them were more than was wanted. They count, and are not paid."
        )
    if receipt.replaced:
        print(f"{len(receipt.replaced):,} of them replace an earlier answer:")
        print("\n".join(f"  {line}" for line in receipt.replaced))
    if receipt.conflicts:
        print(f"{len(receipt.conflicts):,} conflict with somebody else's, and were not imported:")
        print("\n".join(f"  {line}" for line in receipt.conflicts))
        print("Correct those lines, or to take this file's instead, add --overwrite.")
    if receipt.outdated:
        print(
            f"{len(receipt.outdated):,} have been corrected since, and the corrections stand: "
            f"{joined([f'({place})' for place in receipt.outdated], 3)}. To take this file's "
            "instead, add --overwrite."
        )


def take_in(config: Path, audit: str | None, file: Path, overwrite: bool) -> int:
    text = _json_text(file)
    content = None if text is None else _label_studios(file, text)
    given = [] if content is None else parse_export(file, content)
    labelling = {one.operation == label_projects.OPERATION for one in given}
    nothing = FaultlineError(f"{file} holds no answers. Export it again once some are given.")
    if len(labelling) > 1:
        raise FaultlineError(f"{file} mixes labels with other answers. Export each project alone.")
    if text == "" or (content is not None and all(one.is_empty for one in given)):
        raise nothing
    if text is None or True in labelling:
        batch = Asking(config, audit, [Labelling]).labelling()
        labels = (
            label_projects.read_label_studio(given, batch) if text else read_labels(file, batch)
        )
        if not labels:
            raise FaultlineError(
                f"{file} holds no labels. Fill in its column `label`, and save it."
            )
        receipt = intake.take_in(batch, labels, file.name, overwrite)
        _report(receipt, len(labels), "labels", batch.store)
    else:
        desk, gallery = Asking(config, audit, [Mechanisms]).mechanisms()
        if content is None:
            records = read_seca(file, text, desk.book, gallery)
        else:
            with transaction(desk.path) as store:
                book = desk.study(store).book
            records = read_label_studio(given, book)
        if not records:
            raise nothing
        _report(desk.take_in(records, overwrite), len(records), "answers", desk.path)
    if empty := [f"({one.place})" for one in given if one.is_empty]:
        print(f"Passed over {len(empty):,} empty submission(s): {joined(empty, 3)}.")
    print(f"For the report: faultline run {config}")
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    "annotate": annotate,
    "export": export,
    "import": take_in,
}
