"""`faultline annotate`, `export` and `import`: an audit's tasks and answers."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import waitress

from faultline.annotation.database import WorkerLinks
from faultline.annotation.label_studio import Submission, parse_export
from faultline.annotation.server import MAX_REQUEST_BYTES, create_app
from faultline.annotation.tasks import LABEL_STUDIO, ImportReceipt, TaskSource
from faultline.cli.audit_tasks import AuditTasks
from faultline.errors import FaultlineError, joined, suggestion
from faultline.stages.labelling.entry import intake
from faultline.stages.labelling.entry import label_studio as label_projects
from faultline.stages.labelling.entry.pages import LabelTasks
from faultline.stages.labelling.entry.sheet import read_labels
from faultline.stages.labelling.stage import Labelling
from faultline.stages.mechanisms.annotation.importing import read_seca
from faultline.stages.mechanisms.annotation.label_studio import read_label_studio, write_tasks
from faultline.stages.mechanisms.annotation.task_queue import ImportedAnswer, TaskQueue
from faultline.stages.mechanisms.budget import format_money
from faultline.stages.mechanisms.config import Mechanisms

_LOCAL_HOSTS = ("127.0.0.1", "::1", "localhost")
_IMPORTED_WORKER_PREFIXES = (LABEL_STUDIO, "seca ")


def annotate(
    config: Path,
    audit: str | None,
    worker: list[str],
    revoke: list[str],
    release: bool,
    host: str,
    port: int,
) -> int:
    audit_tasks = AuditTasks(config, audit)
    if revoke or release:
        if worker:
            raise FaultlineError("--revoke and --release serve nothing. Use --worker afterwards.")
        links = audit_tasks.links()
        _revoke(links, [name.strip() for name in revoke])
        if revoke:
            audit_tasks.after_revoking()
        if release:
            print(f"Released {links.release(LABEL_STUDIO):,} exported task(s).")
        return 0

    names = [name.strip() for name in worker]
    if any(not name or name.startswith(_IMPORTED_WORKER_PREFIXES) for name in names):
        raise FaultlineError("A worker's name is blank, or kept for imports. Choose another.")
    mechanisms, batch = audit_tasks.open_tasks()
    # Labels come first, since the tasks on mechanisms can give a prediction away.
    sources: list[TaskSource] = []
    if batch:
        sources.append(LabelTasks(batch))
    if mechanisms:
        sources.append(mechanisms)

    links = audit_tasks.links()
    if not names and not links.tokens():
        n_workers = mechanisms.queue.settings.workers.most if mechanisms else 1
        names = [f"worker {number + 1}" for number in range(n_workers)]
    for name in names:
        links.enrol(name)
    _serve(links, sources, host, port, config)
    return 0


def _revoke(links: WorkerLinks, names: list[str]) -> None:
    enrolled = links.tokens()
    for name in names:
        if name not in enrolled:
            remedy = suggestion(name, enrolled) if enrolled else "No link has been given out."
            raise FaultlineError(f"Nobody called {name!r} has a link. {remedy}")
    for name in names:
        links.revoke(name)
        print(f"The link of {name} no longer works. Their answers stay, and others get their task.")


def _serve(
    links: WorkerLinks, sources: list[TaskSource], host: str, port: int, config: Path
) -> None:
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
    # With port 0 the system chooses one, and a host with several addresses has a list of them.
    port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
    if host not in _LOCAL_HOSTS:
        print("Warning: others on the network can reach this, and the traffic is not encrypted.")
    print("Give each person their own link, and keep it secret:")
    url_host = f"[{host}]" if ":" in host else host
    for name, token in links.tokens().items():
        print(f"  {name}: http://{url_host}:{port}/w/{token}/")
    print(f"Stop with Ctrl-C. Then, for the report: faultline run {config}", flush=True)
    server.run()


def export_tasks(config: Path, audit: str | None, folder: Path) -> int:
    mechanisms, batch = AuditTasks(config, audit).open_tasks()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FaultlineError(f"{folder} is not empty. Name a new folder.")
        if batch:
            n_samples = label_projects.write_tasks(folder, batch)
            print(f"Wrote {n_samples:,} samples to label to {folder}.")
        if mechanisms:
            queue = mechanisms.queue
            tasks = queue.export()
            write_tasks(folder, tasks, queue.current_study(), mechanisms.arrays)
            cost = format_money(sum(count * queue.price(task) for task, count in tasks.items()))
            print(f"Wrote {len(tasks)} tasks to {folder}. {cost} is held for their answers.")
    except OSError as error:
        raise FaultlineError(f"{folder}: {error.strerror}. Name another folder.") from error
    return 0


def import_file(config: Path, audit: str | None, file: Path, overwrite: bool) -> int:
    """The file is a sheet of labels, an export from Label Studio, or SECA's lines."""
    text = _read_if_json(file)
    if text is None:
        _import_labels(AuditTasks(config, audit, [Labelling]), file, None, overwrite)
    elif not text:
        raise _no_answers(file)
    elif (export := _parse_if_label_studio(file, text)) is not None:
        _import_label_studio(config, audit, file, parse_export(file, export), overwrite)
    else:
        tasks = AuditTasks(config, audit, [Mechanisms]).mechanisms()
        records = read_seca(file, text, tasks.queue.image_set, tasks.arrays)
        _import_answers(tasks.queue, file, records, overwrite)
    print(f"For the report: faultline run {config}")
    return 0


def _read_if_json(file: Path) -> str | None:
    """The file's text, or None for a sheet."""
    suffix = file.suffix.lower()
    has_json_suffix = suffix.startswith(".json")
    try:
        text = file.read_text("utf-8-sig")
    except OSError as error:
        raise FaultlineError(f"{file}: {error.strerror}. Name a file of answers.") from error
    except UnicodeDecodeError as error:
        if not has_json_suffix:
            return None
        raise FaultlineError(f"{file} is not UTF-8 text. Export it again.") from error
    if suffix in (".csv", ".tsv"):
        return None
    return text if has_json_suffix or text.lstrip()[:1] in ("[", "{", "") else None


def _parse_if_label_studio(file: Path, text: str) -> object:
    """Label Studio writes one document. SECA writes an object a line, for which this gives None."""
    first_line = text.lstrip().partition("\n")[0].strip()
    if not (first_line.startswith("[") or first_line == "{" or '"tasks"' in first_line):
        return None
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise FaultlineError(
            f"{file}, line {error.lineno}: {error.msg}. Export it again."
        ) from error


def _import_label_studio(
    config: Path, audit: str | None, file: Path, submissions: list[Submission], overwrite: bool
) -> None:
    is_label = [submission.operation == label_projects.OPERATION for submission in submissions]
    if any(is_label) and not all(is_label):
        raise FaultlineError(f"{file} mixes labels with other answers. Export each project alone.")
    empty = [f"({submission.place})" for submission in submissions if submission.is_empty]
    if len(empty) == len(submissions):
        raise _no_answers(file)
    if all(is_label):
        _import_labels(AuditTasks(config, audit, [Labelling]), file, submissions, overwrite)
    else:
        queue = AuditTasks(config, audit, [Mechanisms]).mechanisms().queue
        records = read_label_studio(submissions, queue.current_study().image_set)
        _import_answers(queue, file, records, overwrite)
    if empty:
        print(f"Passed over {len(empty):,} empty submission(s): {joined(empty, 3)}.")


def _import_labels(
    audit_tasks: AuditTasks, file: Path, submissions: list[Submission] | None, overwrite: bool
) -> None:
    """From Label Studio's submissions, or with none from the sheet in `file`."""
    batch = audit_tasks.labels()
    if submissions is None:
        labels = read_labels(file, batch)
    else:
        labels = label_projects.read_label_studio(submissions, batch)
    if not labels:
        raise FaultlineError(f"{file} holds no labels. Fill in its column `label`, and save it.")
    receipt = intake.take_in(batch, labels, file.name, overwrite)
    _print_receipt(receipt, len(labels), "labels", batch.store)


def _import_answers(
    queue: TaskQueue, file: Path, records: list[ImportedAnswer], overwrite: bool
) -> None:
    if not records:
        raise _no_answers(file)
    _print_receipt(queue.import_answers(records, overwrite), len(records), "answers", queue.path)


def _no_answers(file: Path) -> FaultlineError:
    return FaultlineError(f"{file} holds no answers. Export it again once some are given.")


def _print_receipt(receipt: ImportReceipt, n_in_file: int, noun: str, store: Path) -> None:
    n_unchanged = n_in_file - receipt.new - len(receipt.outdated) - len(receipt.conflicts)
    print(f"Imported {receipt.new:,} {noun} into {store}; {n_unchanged:,} were there already.")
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
        places = joined([f"({place})" for place in receipt.outdated], 3)
        print(
            f"{len(receipt.outdated):,} have been corrected since, and the corrections stand: "
            f"{places}. To take this file's instead, add --overwrite."
        )


COMMANDS: dict[str, Callable[..., int]] = {
    "annotate": annotate,
    "export": export_tasks,
    "import": import_file,
}
