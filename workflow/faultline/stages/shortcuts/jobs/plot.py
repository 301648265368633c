from pathlib import Path

from faultline.auditing.plotting import save
from faultline.auditing.tables import TableFile
from faultline.stages.shortcuts.examples import load_examples
from faultline.stages.shortcuts.figures import examples_figure, flips_figure


def plot_shortcuts(table: TableFile, shown: Path, flips: list[Path], examples: list[Path]) -> None:
    save(flips_figure(table.read()), flips)
    save(examples_figure(load_examples(shown)), examples)
