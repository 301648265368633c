"""A report with no image, text, sound, file name or row of any sample."""

from dataclasses import replace

from faultline.core.report.blocks import Block, Section
from faultline.core.results import Results
from faultline.core.stage import Figure, Stage, Table


def anonymous(section: Section, stage: Stage, results: Results) -> Section:
    """A figure or table is left out unless its stage declares it shareable."""
    shareable = [one for one in stage.outputs if one.shareable]
    figures = {results.figure(one.name) for one in shareable if isinstance(one, Figure)}
    tables = {f"{one.name}.csv" for one in shareable if isinstance(one, Table)}

    def cleared(block: Block) -> Block:
        figure = block.figure if block.figure in figures else None
        table = block.table if block.table and block.table.source in tables else None
        cut = (figure, table, []) != (block.figure, block.table, block.cards)
        sentences = block.sentences + ["The samples themselves are left out of this report."] * cut
        return replace(block, sentences=sentences, figure=figure, table=table, cards=[], pointer="")

    return replace(section, blocks=list(map(cleared, section.blocks)))
