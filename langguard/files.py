"""Read the text files that users write."""

import json
import re
from pathlib import Path


def read_text(file: Path) -> str:
    """UTF-8, -16 or -32, with any byte-order mark and any line ends."""
    data = file.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise ValueError("not Unicode text. Save it as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text)
