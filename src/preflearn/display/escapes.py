"""Text that cannot drive a terminal or disturb the text around it."""

import re

# Control codes, direction overrides, and halves of characters that cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")


def plain(label: object) -> str:
    """A label on one line, with control characters spelled out."""
    text = str(label)
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))
