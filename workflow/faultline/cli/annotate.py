"""`faultline annotate`, `export` and `import`: an audit's tasks and answers."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import waitress

from faultline.core.config.scope import Scope
from faultline.core.errors import FaultlineError, listing
from faultline.core.plan import Plan
from faultline.runner.config.loading import parse_config
from faultline.runner.config.reading import read_yaml
from faultline.stages.mechanisms.annotation.desk import LABEL_STUDIO, Desk
from faultline.stages.mechanisms.annotation.label_studio import read_label_studio, write_tasks
from faultline.stages.mechanisms.annotation.questions import Gallery
from faultline.stages.mechanisms.annotation.records import read_text
from faultline.stages.mechanisms.annotation.seca import read_seca
from faultline.stages.mechanisms.annotation.server import create_app
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.cases import load_casebook
from faultline.stages.mechanisms.config import Mechanisms
from faultline.stages.mechanisms.planning import MechanismsPlan
from faultline.stages.mechanisms.purchase import money
from faultline.stages.mechanisms.study import Study


def _open(config: Path, audit: str | None) -> tuple[Desk, Gallery | None]:
    plan = Plan(parse_config(read_yaml(config), str(config)))
    names = [name for name in plan.config.audits if Scope(plan.config, name).has(Mechanisms)]
    if not names:
        raise FaultlineError(f"{config}: no audit has `mechanisms`. Add it, with a `budget`.")
    if audit not in names and (audit or len(names) > 1):
        raise FaultlineError(f"{config}: choose one of {listing(names)} with --audit.")
    stage = MechanismsPlan(plan, Scope(plan.config, audit or names[0]))
    if stage.stage.simulated:
        raise FaultlineError(
            f"{config}: its workers are simulated. Remove `simulated` to ask people."
        )
    if not stage.audit.model:
        return Desk(stage.store, None, stage.stage.inquiry()), None
    files = [Path(stage.folder, name) for name in ("cases.json", "pictures.npy", "maps.npy")]
    if not all(file.is_file() for file in files):
        raise FaultlineError(f"There are no saliency maps yet. First: faultline run {config}")
    gallery = Gallery(*(np.load(file, mmap_mode="r") for file in files[1:]))
    return Desk(stage.store, load_casebook(files[0]), stage.stage.inquiry()), gallery


def _plan(desk: Desk, config: Path) -> Study:
    if not desk.inquiry.budget:
        raise FaultlineError(f"{config}: nothing can be bought. Set `mechanisms.budget`.")
    with transaction(desk.path) as store:
        study, spent = desk.study(store), sum(answer.price for answer in store.answers())
    print(f"{study.plan.summary()} {money(spent)} is spent. Answers are kept in {desk.path}.")
    return study


def annotate(config: Path, audit: str | None, worker: list[str], host: str, port: int) -> int:
    desk, gallery = _open(config, audit)
    _plan(desk, config)
    if any(not name.strip() or name.startswith((LABEL_STUDIO, "seca ")) for name in worker):
        raise FaultlineError("A worker's name is blank, or kept for imports. Choose another.")
    with transaction(desk.path) as store:
        usual = [f"worker {number + 1}" for number in range(desk.inquiry.workers.most)]
        for name in worker or ([] if store.tokens() else usual):
            store.enrol(name.strip())
        tokens = store.tokens()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(
            create_app(desk, gallery), host=host, port=port, max_request_body_size=2**18
        )
    except (OSError, ValueError, OverflowError) as error:
        raise FaultlineError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from error
    port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
    if host not in ("127.0.0.1", "::1", "localhost"):
        print("Warning: others on the network can reach this, and the traffic is not encrypted.")
    print("Give each person their own link, and keep it secret:")
    for name, token in tokens.items():
        print(f"  {name}: http://{f'[{host}]' if ':' in host else host}:{port}/w/{token}/")
    print(f"Stop with Ctrl-C. Then, for the report: faultline run {config}", flush=True)
    server.run()
    return 0


def export(config: Path, audit: str | None, folder: Path) -> int:
    desk, gallery = _open(config, audit)
    study = _plan(desk, config)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FaultlineError(f"{folder} is not empty. Name a new folder.")
        tasks = desk.export()
        write_tasks(folder, tasks, study, gallery)
    except OSError as error:
        raise FaultlineError(f"{folder}: {error.strerror}. Name another folder.") from error
    cost = sum(count * desk.price(task) for task, count in tasks.items())
    print(f"Wrote {len(tasks)} tasks to {folder}. {money(cost)} is held for their answers.")
    return 0


def take_in(config: Path, audit: str | None, file: Path) -> int:
    desk, gallery = _open(config, audit)
    text = read_text(file)
    # Label Studio writes one list. SECA writes an object a line, each with its boxes.
    start = text.lstrip()
    if (
        start.startswith("[")
        or start.partition("\n")[0].strip() == "{"
        or '"tasks"' in start.partition("\n")[0]
    ):
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            raise FaultlineError(
                f"{file}, line {error.lineno}: {error.msg}. Export it again."
            ) from error
        with transaction(desk.path) as store:
            book = desk.study(store).book
        records = read_label_studio(file, content, book)
    else:
        records = read_seca(file, text, desk.book, gallery)
    if not records:
        raise FaultlineError(f"{file} holds no answers. Export it again once some are given.")
    new = desk.take_in(records)
    print(f"Imported {new:,} answers into {desk.path}; {len(records) - new:,} were there already.")
    print(f"For the report: faultline run {config}")
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    "annotate": annotate,
    "export": export,
    "import": take_in,
}
