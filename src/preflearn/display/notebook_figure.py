"""A figure that a notebook shows once."""

from matplotlib import get_backend, pyplot
from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Jupyter shows a cell's value and then every open figure, so this one closes once shown."""

    def _repr_html_(self) -> str | None:
        if "inline" in get_backend():
            pyplot.close(self)
        return super()._repr_html_()
