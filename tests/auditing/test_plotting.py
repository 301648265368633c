"""Figures as their PDF shows them."""

import matplotlib
import numpy as np
import pandas as pd
from pypdf import PdfReader

from faultline.auditing.plotting import new_figure, save
from faultline.stages.regions.figures import maps_figure


def test_a_long_label_fits_in_the_pdf_as_in_the_png(here):
    figure = new_figure("Slices", 8, 3)
    label = "2. other_scanner, 52 samples: more often of digit “7”, and brighter at the top"
    figure.subplots().set_yticks([0], [label])
    save(figure, [here / "a.png", here / "a.pdf"])
    figure.savefig("drawn.pdf", bbox_inches="tight", pad_inches=0)
    drawn_width = PdfReader("drawn.pdf").pages[0].mediabox.width
    page_width = PdfReader("a.pdf").pages[0].mediabox.width
    assert 0.95 * page_width < drawn_width <= page_width


def test_a_users_own_automatic_layout_changes_no_figure(here):
    for automatic in (False, True):
        with matplotlib.rc_context({"figure.autolayout": automatic}):
            figure = new_figure("Scores", 4, 3)
            figure.colorbar(figure.subplots().imshow(np.eye(2)))
            save(figure, [here / f"{automatic}.png"])
    assert (here / "True.png").read_bytes() == (here / "False.png").read_bytes()


def test_a_map_with_no_boundary_keeps_its_three_corners_in_the_pdf(here):
    weights = [(4 - j - k, j, k) for j in range(5) for k in range(5 - j)]
    points = pd.DataFrame(np.divide(weights, 4), columns=["weight_1", "weight_2", "weight_3"])
    constants = {"triplet": 0, "margin": 2.0, "share": 1.0, "group": "odd", "example": "typical"}
    points = points.assign(**constants, **{"class": "odd", "true_class": "odd"})
    save(maps_figure(points, {0: np.zeros((3, 8, 8, 1), np.uint8)}), [here / "maps.pdf"])
    widths = []

    def record_width(operator, operands, matrix, text_matrix):
        if operator == b"Do" and matrix[0] > 5:  # glyphs are placed at a small scale
            widths.append(matrix[0])

    PdfReader("maps.pdf").pages[0].extract_text(visitor_operand_before=record_width)
    triangle, *others = widths
    assert sum(abs(width / triangle - 0.34) < 0.02 for width in others) == 3
