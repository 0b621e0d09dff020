import re
from xml.etree import ElementTree

import pytest

import dmmkit

SVG = "{http://www.w3.org/2000/svg}"


class Drawn:
    """An SVG read back from its geometry, as a person would read the picture."""

    def __init__(self, text):
        self.text, self.root = text, ElementTree.fromstring(text)
        self.words = ["".join(each.itertext()) for each in self.root.iter(f"{SVG}text")]
        self.nodes, self.edges = self.groups("node"), self.groups("edge")
        self.caption = " ".join(self.words)

    def groups(self, role):
        return [g for g in self.root.iter(f"{SVG}g") if role in g.get("class", "").split()]

    @staticmethod
    def name(group):
        return group.findtext(f"{SVG}title")

    @staticmethod
    def texts(group):
        return ["".join(each.itertext()) for each in group.iter(f"{SVG}text")]

    def node(self, name):
        return next(node for node in self.nodes if self.name(node) == name)

    @staticmethod
    def centre(node):
        outline = {key: value for key, value in node[1].attrib.items() if value[-1].isdigit()}
        if "cx" in outline:
            return complex(float(outline["cx"]), float(outline["cy"]))
        x, y, width, height = (float(outline[key]) for key in ("x", "y", "width", "height"))
        return complex(x + width / 2, y + height / 2)

    def places(self):
        return {self.name(node): self.centre(node) for node in self.nodes}

    def accepting(self):
        outlines = (f"{SVG}circle", f"{SVG}rect")
        return {self.name(n) for n in self.nodes if n[2].tag in outlines and n[2].get("stroke")}

    def starts(self):
        heads = f"{SVG}path[@fill='#1b1f24']"
        return {self.name(node) for node in self.nodes if node.find(heads) is not None}

    def arrows(self):
        """The label of each arrow, by the states nearest to its tail and to its tip."""
        places, found = self.places(), {}
        for edge in self.edges:
            paths = edge.findall(f"{SVG}path")
            points = (re.match(r"M(\S+) ([-\d.]+)", path.get("d")).groups() for path in paths)
            ends = [complex(float(x), float(y)) for x, y in points]
            pair = tuple(min(places, key=lambda name: abs(places[name] - end)) for end in ends)
            found[pair] = " ".join(self.texts(edge))
        return found


@pytest.fixture
def drawn(tmp_path):
    def draw(machine, **options):
        dmmkit.draw(machine, tmp_path / "drawn.svg", **options)
        return Drawn((tmp_path / "drawn.svg").read_text("utf-8"))

    return draw
