"""The stages of an audit that ask people, as its last run left them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from faultline.annotation.database import WorkerLinks
from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.config.section import Section
from faultline.errors import FaultlineError, listing
from faultline.runner.config.loading import parse_config
from faultline.runner.config.reading import read_yaml
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.entry.batch import Batch, load_batch
from faultline.stages.labelling.store import opened, stored_labels
from faultline.stages.mechanisms.annotation.desk import Desk
from faultline.stages.mechanisms.annotation.questions import Gallery
from faultline.stages.mechanisms.annotation.store import transaction
from faultline.stages.mechanisms.cases import load_casebook
from faultline.stages.mechanisms.config import Mechanisms
from faultline.stages.mechanisms.planning import MechanismsPlan
from faultline.stages.mechanisms.purchase import money


class Asking:
    """Of the audit named, or of the only one that has any of these `stages`."""

    def __init__(
        self,
        config: Path,
        audit: str | None,
        stages: Sequence[type[Section]] = (Mechanisms, Labelling),
    ) -> None:
        self._config, self._plan = config, Plan(parse_config(read_yaml(config), str(config)))
        scopes = {name: Scope(self._plan.config, name) for name in self._plan.config.audits}
        names = [name for name, scope in scopes.items() if any(map(scope.has, stages))]
        if not names:
            keys = " or ".join(f"`{stage.__name__.lower()}`" for stage in stages)
            raise FaultlineError(f"{config}: no audit has {keys}. Add it, with a `budget`.")
        if audit not in names and (audit or len(names) > 1):
            raise FaultlineError(f"{config}: choose one of {listing(names)} with --audit.")
        self._scope = scopes[audit or names[0]]

    def mechanisms(self) -> tuple[Desk, Gallery | None]:
        stage, config = MechanismsPlan(self._plan, self._scope), self._config
        if stage.stage.simulated:
            raise FaultlineError(
                f"{config}: its workers are simulated. Remove `simulated` to ask people."
            )
        stage.refuse_stray_answers()
        if not stage.audit.model:
            return Desk(stage.store, None, stage.stage.inquiry()), None
        files = [Path(stage.folder, name) for name in ("cases.json", "pictures.npy", "maps.npy")]
        if not all(file.is_file() for file in files):
            raise FaultlineError(f"There are no saliency maps yet. First: faultline run {config}")
        gallery = Gallery(*(np.load(file, mmap_mode="r") for file in files[1:]))
        return Desk(stage.store, load_casebook(files[0]), stage.stage.inquiry()), gallery

    def labelling(self) -> Batch:
        if not (batch := load_batch(self._plan, self._scope)):
            raise FaultlineError(
                f"No samples are chosen for labelling yet. First: faultline run {self._config}"
            )
        return batch

    def _buying(self) -> tuple[Desk, Gallery | None]:
        desk, gallery = self.mechanisms()
        if not desk.inquiry.budget:
            raise FaultlineError(f"{self._config}: nothing can be bought. Set `mechanisms.budget`.")
        with transaction(desk.path) as store:
            study, spent = desk.study(store), sum(answer.price for answer in store.answers())
        print(f"{study.plan.summary()} {money(spent)} is spent. Answers are kept in {desk.path}.")
        return desk, gallery

    def _labelling(self) -> Batch:
        batch = self.labelling()
        given = len(batch.wanted.keys() & stored_labels(batch.store, batch.request.task).keys())
        print(f"{given:,} of {len(batch.wanted):,} labels are given, and kept in {batch.store}.")
        return batch

    def ready(self) -> tuple[Desk | None, Gallery | None, Batch | None]:
        """Says where each stage stands. One that cannot ask does not hold up the other."""
        desk, gallery, batch, reasons = None, None, None, []
        try:
            desk, gallery = self._buying() if self._scope.has(Mechanisms) else (None, None)
        except FaultlineError as error:
            reasons.append(str(error))
        try:
            batch = self._labelling() if self._scope.has(Labelling) else None
        except FaultlineError as error:
            reasons.append(str(error))
        if not (desk or batch):
            raise FaultlineError("\n".join(reasons))
        for reason in reasons:
            print(f"No tasks on {'mechanisms' if batch else 'labels'}. {reason}")
        return desk, gallery, batch

    def links(self) -> WorkerLinks:
        """From the stores that exist, which `ready` sees to."""
        answers = MechanismsPlan(self._plan, self._scope).store
        labels = self._scope.settings(Labelling).store
        return WorkerLinks(
            [partial(transaction, answers)] * (self._scope.has(Mechanisms) and answers.is_file())
            + [partial(opened, labels)] * (self._scope.has(Labelling) and labels.is_file())
        )
