"""Reading the constants out of an OpenVINO graph, without OpenVINO."""

from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

import torch
from torch import Tensor


@dataclass
class Node:
    kind: str
    value: Tensor | None = None
    inputs: list["Node"] = field(default_factory=list)
    outputs: list["Node"] = field(default_factory=list)

    @property
    def constant(self) -> Tensor:
        """The node's constant operand, which may reach it through a reshape."""
        operands = (n.inputs[0] if n.kind == "Reshape" else n for n in self.inputs)
        return next(node.value for node in operands if node.value is not None)

    def following(self, kind: str) -> "Node":
        return next(node for node in self.outputs if node.kind == kind)


def read_graph(archive: ZipFile, stem: str) -> list[Node]:
    """The nodes of `<stem>.xml` in order, with float constants from `<stem>.bin`."""
    graph = ElementTree.fromstring(archive.read(f"{stem}.xml"))
    content = bytearray(archive.read(f"{stem}.bin"))
    nodes = {}
    for layer in graph.iterfind("layers/layer"):
        node = nodes[layer.attrib["id"]] = Node(layer.attrib["type"])
        data = layer.find("data")
        if node.kind == "Const" and data is not None and data.get("element_type") == "f32":
            start, size = int(data.attrib["offset"]), int(data.attrib["size"])
            shape = [int(side) for side in data.attrib["shape"].split(",") if side]
            values = torch.frombuffer(content[start : start + size], dtype=torch.float32)
            node.value = values.reshape(shape)
    for edge in sorted(graph.iterfind("edges/edge"), key=lambda e: int(e.attrib["to-port"])):
        source, target = nodes[edge.attrib["from-layer"]], nodes[edge.attrib["to-layer"]]
        target.inputs.append(source)
        source.outputs.append(target)
    return list(nodes.values())
