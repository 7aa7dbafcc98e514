"""HTML from the templates beside this file. Every value is escaped."""

from functools import cache

import jinja2

from preflearn.display import text
from preflearn.display.bars import shade
from preflearn.display.escapes import plain


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("preflearn.display"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "plain": plain,
        "percent": text.percent,
        "share": text.share,
        "shade": shade,
    }
    environment.globals["zip"] = zip
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
