"""Matplotlib's SVG file as a small element that can sit in a page beside others."""

import re
import zlib
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_NOT_XML = re.compile("[\ufffe\uffff]")
_SPARE_DIGITS = re.compile(r"(?<=\.[0-9]{2})[0-9]+")
_FONT = re.compile(r"font-family:[^;]*;?")


def inline(svg: str, name: str, title: str) -> str:
    root = ElementTree.fromstring(_NOT_XML.sub("\ufffd", svg))
    prefix = f"{name}-{zlib.crc32(svg.encode()):08x}-"  # a notebook holds several reports
    ids = {
        element.attrib["id"]: f"{prefix}{number}" for number, element in enumerate(root.iterfind(".//{*}defs/*[@id]"))
    }
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = dict(filter(None, (_attribute(*item, ids) for item in element.attrib.items())))
        element.tail = None
        if len(element):
            element.text = None
    for element in list(root.iter()):
        # Its style sheet would apply to the whole page.
        element[:] = [child for child in element if child.tag not in ("metadata", "style")]
        _share_style(element)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return ElementTree.tostring(root, "unicode")


def _attribute(key: str, value: str, ids: dict[str, str]) -> tuple[str, str] | None:
    match key := key.rpartition("}")[2]:
        case "id":
            return (key, ids[value]) if value in ids else None
        case "href":
            return key, f"#{ids[value[1:]]}"
        case "clip-path":
            return key, f"url(#{ids[value[5:-1]]})"
        case "style":
            return key, _FONT.sub("", value)  # the page's own font
    return key, _SPARE_DIGITS.sub("", " ".join(value.split()))


def _share_style(group: Element) -> None:
    """Each point of a series repeats the same style."""
    if len(group) > 1 and all(child.tag == "use" for child in group):
        styles = {child.attrib.get("style", "") for child in group}
        if len(styles) == 1:
            group.set("style", styles.pop())
            for child in group:
                child.attrib.pop("style", None)
