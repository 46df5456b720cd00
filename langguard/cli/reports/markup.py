"""Elements whose text cannot become markup: it is escaped when the tree is written."""

from xml.etree.ElementTree import Element, SubElement

from langguard.cli.terminal import plain


def add(parent: Element, tag: str, text: str = "", **attributes: str | float) -> Element:
    """Add a child. In an attribute's name `_` stands for `-`, and one at the end is dropped."""
    child = SubElement(parent, tag)
    child.text = plain(text).plain
    for name, value in attributes.items():
        shown = plain(value).plain if isinstance(value, str) else f"{value:.5g}"
        child.set(name.rstrip("_").replace("_", "-"), shown)
    return child
