"""Turn a file into text. Attachments, `load_folder` and `langguard ask` all read through here."""

from langguard.readers.contents import Contents, Gap, Unreadable
from langguard.readers.reading import read

__all__ = ["Contents", "Gap", "Unreadable", "read"]
