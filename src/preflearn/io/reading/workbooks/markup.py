"""Tags and attributes in the bytes of XML, where a parser would not say which bytes they are."""

import html
import re
from collections.abc import Iterator
from functools import cache

# A tag's attributes, whose values may hold a ">".
ATTRIBUTES = rb"""((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*"""


def attribute(attributes: bytes, name: str) -> str:
    """An attribute's value, whatever its namespace, or "" if there is none."""
    found = _attribute_pattern(name).search(attributes)
    return html.unescape(found[2].decode(errors="replace")) if found else ""


@cache
def _attribute_pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"""[\s:]%b\s*=\s*(["'])(.*?)\1""" % name.encode())


def tags(xml: bytes, name: str) -> Iterator[re.Match[bytes]]:
    """The opening tags of this name. Group 1 has the attributes."""
    return re.finditer(rb"<(?:\w+:)?%b%b/?>" % (name.encode(), ATTRIBUTES), xml)
