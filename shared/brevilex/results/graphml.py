"""A directed graph as GraphML. networkx takes longer to import than a small job does to run."""

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

Nodes = dict[str, dict[str, Any]]
Edges = list[tuple[str, str, dict[str, Any]]]

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPES = {int: "long", float: "double"}


def graphml(nodes: Nodes, edges: Edges) -> bytes:
    """Attributes are text or numbers, and nodes and edges name theirs differently."""
    graph, keys = Element("graph", edgedefault="directed"), {}
    elements = [(SubElement(graph, "node", id=name), data) for name, data in nodes.items()]
    elements += [(SubElement(graph, "edge", source=a, target=b), data) for a, b, data in edges]
    for element, data in elements:
        for key, value in data.items():
            kind = _TYPES.get(type(value), "string")
            keys[key] = {"id": key, "for": element.tag, "attr.name": key, "attr.type": kind}
            SubElement(element, "data", key=key).text = str(value)
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    root.extend([*(Element("key", key) for key in keys.values()), graph])
    indent(root)
    text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
