"""What the drawn pictures share."""

from xml.etree.ElementTree import Element, SubElement, tostring

from formalisms.core.trees import shown

INK, ALERT = "#222222", "#c62828"


def text_width(text: str, size: float) -> float:
    return size * sum(1.0 if ord(char) > 0x2E7F else 0.62 for char in shown(text))


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        size = {
            "width": f"{width:.0f}",
            "height": f"{height:.0f}",
            "viewBox": f"0 0 {width:.0f} {height:.0f}",
        }
        self.root = Element(
            "svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", **size}
        )
        SubElement(self.root, "rect", width="100%", height="100%", fill="white")

    def text(self, x: float, y: float, text: str, size: float, colour: str = INK) -> None:
        attributes = {"x": f"{x:.1f}", "y": f"{y:.1f}", "font-size": str(size), "text-anchor": "middle"}
        SubElement(self.root, "text", attributes, fill=colour).text = shown(text)

    def path(self, commands: str, colour: str = INK, fill: str = "none") -> None:
        SubElement(self.root, "path", d=commands, stroke=colour, fill=fill)

    def arrow(self, commands: str, x: float, y: float, colour: str = INK) -> None:
        """Draw a path that ends at a point, heading down."""
        self.path(commands, colour)
        self.path(f"M{x:.1f} {y:.1f} l-3 -7 h6 z", colour, colour)

    def __str__(self) -> str:
        return tostring(self.root, encoding="unicode")
