"""Choices: a row for each alternative shown, for each task, or for each respondent."""

from preflearn.io.reading.layouts.choices import alternatives, designed, grids, products, sets

LAYOUTS = (alternatives.LAYOUT, sets.LAYOUT, products.LAYOUT, grids.LAYOUT, designed.LAYOUT)
