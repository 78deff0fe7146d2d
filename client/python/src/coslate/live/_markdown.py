"""A rich-text editor's nodes as Markdown, character for character as shared/rich/print.ts and inline.ts give it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any, Literal

from pycrdt import XmlText

MAX_DEPTH = 64
# How far ahead it looks for the mark that lasts longest, which is opened first.
LOOKAHEAD = 16
CODE = "`"
# JavaScript's white space.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))

_KINDS = {
    name: kind
    for kind, names in {
        "paragraph": "paragraph",
        "heading": "heading",
        "quote": "blockquote",
        "fence": "codeBlock code_block",
        "rule": "horizontalRule horizontal_rule",
        "bullets": "bulletList bullet_list",
        "numbers": "orderedList ordered_list",
        "tasks": "taskList task_list",
        "task": "taskItem task_item",
        "table": "table",
        "image": "image",
        "break": "hardBreak hard_break",
        "link": "link",
        "bold": "bold strong",
        "italic": "italic em",
        "strike": "strike strikethrough",
        "code": "code",
    }.items()
    for name in names.split()
}
_DELIMITERS = {"bold": "**", "italic": "*", "strike": "~~", "code": CODE}
_SYNTAX = re.compile(
    r"\\(?![^\W_])|`|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|~(?=~|\Z)|(?<![^~])~|\](?=\()"
    rf"|<(?=br(?![A-Za-z0-9_])|[^{SPACE}<>]{{1,99}}[:@])|&(?=#?[A-Za-z0-9_]{{1,32}};)"
)
# It ends before the character that would begin a block.
_BLOCK_START = re.compile(r" *(?:[0-9]{1,9}(?=[.)](?: |\Z))|(?=#{1,6}(?: |\Z)|>|[-+*](?: |\Z)|-[- ]*\Z|\[[ xX]\] ))")

Setting = Literal["block", "heading", "cell"]


def _kind_named(name: str) -> str | None:
    """A mark that may overlap itself has a hash after its name."""
    return _KINDS.get(name) or _KINDS.get(re.sub(r"--[A-Za-z0-9_+/=]{8}\Z", "", name))


def _plain(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value).lower().removesuffix(".0")
    return value if isinstance(value, str) else ""


def _one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\r", " ")


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _target(address: Any, title: Any) -> str:
    # An embedded picture would fill a prompt.
    url = re.sub(r"\A(data:[^,]{0,60},).*", r"\1…", _one_line(_plain(address)), flags=re.DOTALL)
    if re.search(rf"[{SPACE}()<>\\]", url):
        url = "<" + re.sub(r"[<>\\]", r"\\\g<0>", url) + ">"
    quoted = re.sub(r'["\\]', r"\\\g<0>", _one_line(_plain(title)))
    return f']({url} "{quoted}")' if quoted else f"]({url})"


def _closers(formats: Mapping[str, Any] | None) -> tuple[str, ...]:
    """The marks that Markdown shows, each as the text that closes it. Code comes last."""
    marks = {_kind_named(name): value for name, value in (formats or {}).items() if value is not None}
    link = marks["link"] if isinstance(marks.get("link"), dict) else {}
    linked = [_target(link.get("href"), link.get("title"))] if "link" in marks else []
    return (*linked, *(closer for mark, closer in _DELIMITERS.items() if mark in marks))


@dataclass
class _Segment:
    """Neighbouring characters that look the same, or one node inside a line."""

    text: str
    closers: tuple[str, ...] = ()
    node: "_Node | None" = None

    @property
    def is_space(self) -> bool:
        return self.text != "" and not self.text.strip(SPACE) and CODE not in self.closers


@dataclass
class _Node:
    name: str = ""
    kind: str | None = None
    is_text: bool = False
    source: Any = None
    children: list["_Node"] = field(default_factory=list)
    segments: list[_Segment] = field(default_factory=list)

    @staticmethod
    def read(source: Any, depth: int = 0) -> "_Node":
        if isinstance(source, XmlText):
            runs = [_Segment(text, _closers(formats)) for text, formats in source.diff() if isinstance(text, str)]
            return _Node(is_text=True, segments=runs)
        name = getattr(source, "tag", None) or ""
        # Any client can nest nodes deeper than calls can go.
        children = [_Node.read(child, depth + 1) for child in source.children] if depth <= 2 * MAX_DEPTH else []
        segments = [
            one for child in children for one in (child.segments if child.is_text else [_Segment("", (), child)])
        ]
        return _Node(name, _kind_named(name), False, source, children, segments)

    def attribute(self, *keys: str) -> str:
        """The first that is not empty."""
        return next(filter(None, (_plain(self.source.attributes.get(key)) for key in keys if self.name)), "")

    def number(self, least: int, most: int, *keys: str) -> int:
        digits = re.match(r"\s*[-+]?[0-9]{1,18}", self.attribute(*keys) or "1")
        return min(most, max(least, int(digits[0]) if digits else 0))

    @property
    def start(self) -> int | None:
        return self.number(0, 10**8, "start", "order") if self.kind == "numbers" else None

    @property
    def holds_text(self) -> bool:
        return self.is_text or self.kind == "paragraph" or any(child.is_text for child in self.children)

    @property
    def is_blank(self) -> bool:
        """An empty paragraph, which Markdown cannot show."""
        is_line = self.is_text or self.kind == "paragraph"
        return is_line and not any(one.node or one.text.strip(SPACE) for one in self.segments)

    def words(self, depth: int = 0) -> str:
        segments = self.segments if depth <= MAX_DEPTH else ()
        return "".join(one.node.words(depth + 1) if one.node else one.text for one in segments)

    def label(self) -> str:
        if self.kind == "image":
            alt = re.sub(r"[\[\]\\]", r"\\\g<0>", _one_line(self.attribute("alt")))
            return f"![{alt}{_target(self.attribute('src'), self.attribute('title'))}"
        if "mention" in self.name.lower():
            return _one_line((self.attribute("mentionSuggestionChar") or "@") + self.attribute("label", "name", "id"))
        return _one_line(self.words() or self.attribute("label", "text", "latex") or f"[{self.name}]")


def _node(node: _Node, indent: str, in_one_line: bool = False) -> str:
    return node.label() if node.kind != "break" else "<br>" if in_one_line else f"\\\n{indent}"


def _inline(node: _Node, setting: Setting, indent: str) -> Iterator[str]:
    """White space at the edge of a mark stands outside the delimiters, as Markdown demands."""
    segments: list[_Segment] = []
    for one in node.segments:
        if segments and segments[-1].text and one.text and segments[-1].closers == one.closers:
            segments[-1].text += _one_line(one.text)
        else:
            segments.append(_Segment(_one_line(one.text), one.closers, one.node))
    open: list[str] = []
    starts_line = setting == "block"
    for nth, segment in enumerate(segments):
        closers, ahead = segment.closers, segments[nth + 1 : nth + LOOKAHEAD]
        text = _escaped(segment, ahead, setting, starts_line)
        starts_line = setting == "block" and segment.node is not None and segment.node.kind == "break"
        if segment.node or segment.is_space or not closers:
            yield _node(segment.node, indent, setting != "block") if segment.node else text
            continue
        core = text if CODE in closers else text.strip(SPACE)
        lead = "" if CODE in closers else text[: len(text) - len(text.lstrip(SPACE))]
        lives = {one: len(list(takewhile(bool, (one in to.closers for to in ahead)))) for one in closers}
        fresh = sorted((one for one in closers if one != CODE and one not in open), key=lambda one: -lives[one])
        open += fresh
        ticks = CODE * (_longest_ticks(segment.text) + 1) if CODE in closers else ""
        pad = " " if ticks and re.search(r"\A`|`\Z|\A [^\u2028\u2029]* \Z", segment.text) else ""
        yield lead + "".join("[" if one[0] == "]" else one for one in fresh) + ticks + pad + core + pad + ticks
        gap = len(list(takewhile(lambda to: to.is_space, ahead)))
        kept = len(list(takewhile(bool, (lives.get(one, 0) > gap for one in open))))
        yield "".join(reversed(open[kept:])) + text[len(lead) + len(core) :]
        del open[kept:]


def _escaped(segment: _Segment, ahead: list[_Segment], setting: Setting, starts_line: bool) -> str:
    """Only what would be read as syntax is escaped, so that most prose reads as it was typed."""
    text, patterns = segment.text, [re.compile(r"\|")] if setting == "cell" else []
    if CODE not in segment.closers:
        patterns.append(_SYNTAX)
        if any(one[0] == "]" for one in segment.closers):
            patterns.append(re.compile(r"[\[\]]"))
        elif ahead and any(one[0] == "]" for one in ahead[0].closers):
            patterns.append(re.compile(r"!\Z"))
    places = {found.start() for pattern in patterns for found in pattern.finditer(text)}
    if starts_line and not segment.closers and (block := _BLOCK_START.match(text)):
        places.add(block.end())
    cuts = [0, *sorted(places), len(text)]
    return "\\".join(text[start:stop] for start, stop in pairwise(cuts))


def _nested(parent: _Node, depth: int, indent: str, is_item: bool = False) -> Iterator[str]:
    """In a list item, a list that may interrupt a paragraph follows it directly."""
    nodes = [node for nth, node in enumerate(parent.children) if (is_item and nth == 0) or not node.is_blank]
    for nth, node in enumerate(nodes):
        if nth:
            is_tight = is_item and (node.kind in ("bullets", "tasks") or node.start == 1)
            yield f"\n{indent}" if is_tight else f"\n{indent.rstrip()}\n{indent}"
        yield from _block(node, depth + 1, indent)


def _cell(cell: _Node, depth: int) -> str:
    """A cell is one line, whatever it holds."""

    def line(node: _Node) -> str:
        if node.holds_text:
            return "".join(_inline(node, "cell", ""))
        return _cell(node, depth + 1) if node.children else _node(node, "", True)

    return "<br>".join(map(line, cell.children if depth <= MAX_DEPTH else ()))


def _table(table: _Node, depth: int, indent: str) -> Iterator[str]:
    width = max([1, *(len(row.children) for row in table.children)])
    for nth, row in enumerate(table.children):
        cells = "".join(f"| {_cell(cell, depth)} " for cell in row.children)
        # A later row may be shorter than the head.
        missing = "|  " * (width - len(row.children))
        yield f"\n{indent}{cells}|" if nth else f"{cells}{missing}|\n{indent}{'| --- ' * width}|"


def _block(node: _Node, depth: int, indent: str) -> Iterator[str]:
    if depth > MAX_DEPTH:
        yield "…"
    elif node.kind == "heading":
        yield "#" * node.number(1, 6, "level") + " "
        yield from _inline(node, "heading", indent)
    elif node.kind == "fence":
        fence = CODE * max(3, _longest_ticks(node.words()) + 1)
        language = re.split(f"[{SPACE}`]", node.attribute("language", "params"))[0]
        code = (_node(one.node, indent) if one.node else one.text.replace("\n", f"\n{indent}") for one in node.segments)
        yield f"{fence}{language}\n{indent}{''.join(code)}\n{indent}{fence}"
    elif node.holds_text:
        yield from _inline(node, "block", indent)
    elif node.kind == "rule":
        yield "---"
    elif node.kind == "quote":
        yield "> "
        yield from _nested(node, depth, f"{indent}> ")
    elif node.kind == "table":
        yield from _table(node, depth, indent)
    elif node.kind in ("bullets", "numbers", "tasks"):
        start = node.start
        for nth, item in enumerate(node.children):
            marker = "- " if start is None else f"{start + nth}. "
            box = "" if item.kind != "task" else "[x] " if item.attribute("checked") == "true" else "[ ] "
            yield (f"\n{indent}" if nth else "") + marker + box
            yield from _nested(item, depth, indent + " " * len(marker), True)
    elif node.children:
        yield from _nested(node, depth, indent)
    else:
        yield _node(node, indent)


def markdown_of(source: Any) -> str:
    """One top-level node. An unknown node shows its text, and an empty paragraph nothing."""
    node = _Node.read(source)
    return "" if node.is_blank else "".join(_block(node, 0, ""))
