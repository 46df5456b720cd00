"""Write Word's equations on one line. Their bare letters would turn a/b into ab."""

import re
from html import escape
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

_EQUATION = re.compile(rb"<m:(oMathPara|oMath)(?: [^>]*)?(?<!/)>.*?</m:\1>", re.DOTALL)


def with_plain_equations(xml: bytes) -> bytes:
    """A part of a Word file, with a run of text in place of each equation."""

    def run(equation: re.Match[bytes]) -> bytes:
        builder = TreeBuilder()
        parser = expat.ParserCreate()  # a fragment declares no namespaces, so prefixes stay
        parser.StartElementHandler = builder.start
        parser.EndElementHandler = builder.end
        parser.CharacterDataHandler = builder.data
        parser.Parse(equation[0], True)
        text = escape(_linear(builder.close()))
        return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'.encode()

    return _EQUATION.sub(run, xml)


def _linear(node: Element) -> str:
    parts = [(child.tag, _linear(child)) for child in node if not child.tag.endswith("Pr")]
    texts = [text for _, text in parts]
    whole = "".join(texts)
    match node.tag:
        case "m:t" | "w:t":
            return node.text or ""
        case "m:sup" | "m:sub" | "m:lim" if whole:
            return ("^" if node.tag == "m:sup" else "_") + _grouped(whole)
        case "m:f":
            return "/".join(map(_grouped, texts))
        case "m:rad":
            degree = dict(parts).get("m:deg")
            base = _grouped(texts[-1])
            return f"{base}^(1/{degree})" if degree else f"√{base}"
        case "m:d":
            inner = _setting(node, "m:sepChr", "|").join(texts)
            return _setting(node, "m:begChr", "(") + inner + _setting(node, "m:endChr", ")")
        case "m:nary":
            return f"{_setting(node, 'm:chr', '∫')}{''.join(texts[:-1])} {texts[-1]}"
        case "m:func" | "m:mr":
            return " ".join(texts)
        case "m:m" | "m:eqArr" | "m:oMathPara":
            return "; ".join(texts)
    return whole


def _grouped(text: str) -> str:
    return text if len(text) == 1 or text.isdigit() else f"({text})"


def _setting(node: Element, name: str, default: str) -> str:
    settings = (each for child in node if child.tag.endswith("Pr") for each in child)
    return next((each.get("m:val", default) for each in settings if each.tag == name), default)
