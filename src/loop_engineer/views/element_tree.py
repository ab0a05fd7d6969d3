"""Markdown as a tree with no attribute, link, image or HTML in it, so that the page parses nothing."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class Element(Struct):
    tag: str
    children: "list[Element | str]"


def of_markdown(text: str) -> Element:
    return Element("article", _children(SyntaxTreeNode(_MARKDOWN.parse(text))))


def _children(parent: SyntaxTreeNode) -> list[Element | str]:
    found: list[Element | str] = []
    for node in parent.children:
        if node.type == "inline" or node.hidden:
            found += _children(node)
        elif node.type in ("link", "image"):  # its address stands beside it, as text
            words, address = _children(node), str(node.attrs["href" if node.type == "link" else "src"])
            found += words if words == [address] else [*words, " ", Element("small", [f"({address})"])]
        elif node.type in ("code_block", "fence"):
            found.append(Element("pre", [node.content]))
        elif node.type == "softbreak":
            found.append(" ")
        elif node.tag:
            found.append(Element(node.tag, _children(node) or [node.content]))
        else:
            found.append(node.content)
    return found
