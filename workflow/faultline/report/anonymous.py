"""A report with no image, text, sound, file name or row of any sample."""

from dataclasses import replace

from faultline.report.blocks import Block, Section

# Allowed by name, so that a new figure or table is left out until someone has thought about it.
_FIGURES = {
    "performance", "composition", "share_correct", "distances", "noise", "map", "accuracy",
    "subgroups", "coverage", "comparison",
}  # fmt: skip
_TABLES = {
    "performance.csv", "estimates.csv", "regions/preferred.csv", "regions/over_prediction.csv",
    "regions/summary.csv", "shift/tests.csv", "robustness/noticed.csv",
    "robustness/breaking_points.csv", "robustness/subgroups.csv", "robustness/summary.csv",
    "robustness/search_summary.csv", "mechanisms/comparison.csv", "mechanisms/contrasts.csv",
    "mechanisms/tree.csv", "mechanisms/rules.csv", "mechanisms/proposals.csv",
    "mechanisms/plan.csv and ledger.csv",
}  # fmt: skip


def _block(block: Block) -> Block:
    figure = block.figure if block.figure and block.figure.stem in _FIGURES else None
    table = block.table if block.table and block.table.source in _TABLES else None
    cut = (figure, table, []) != (block.figure, block.table, block.cards)
    sentences = block.sentences + ["The samples themselves are left out of this report."] * cut
    return replace(block, sentences=sentences, figure=figure, table=table, cards=[])


def anonymous(section: Section) -> Section:
    return replace(section, blocks=list(map(_block, section.blocks)))
