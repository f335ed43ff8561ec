"""Draws docs/performance.svg from the summary table of docs/performance.md, so that the figures stand once."""

from html import escape
from itertools import takewhile
from math import log10
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
LEFT, DECADE, TOP, ROW, WIDTH = 470, 105, 50, 19, 960
MET, MISSED, UNSET = "#2a6f97", "#d1600f", "#8a8f98"


def summary():
    """Each row's work, peer, ratio and target, which is None if there is none."""
    lines = (DOCS / "performance.md").read_text().split("| work | peer | ratio | target |\n")[1].splitlines()[1:]
    for line in takewhile(lambda line: line.startswith("|"), lines):
        work, peer, ratio, target = (cell.strip(" *").replace("`", "") for cell in line.split("|")[1:5])
        yield work, peer, float(ratio.replace(",", "")), float(target.replace(",", "")) if target else None


def x_of(ratio):
    return round(LEFT + DECADE * log10(ratio), 1)


def text(x, y, words, anchor="start"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(rows):
    bottom = TOP + ROW * len(rows)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield text(WIDTH / 2, 24, "Times as fast as the peer. A tick marks the target, and orange a missed one.", "middle")
    for ratio in (1, 10, 100, 1000):
        yield f'<path d="M{x_of(ratio)} {TOP}V{bottom}" stroke="#ddd"/>' + text(x_of(ratio), bottom + 18, f"{ratio:,}", "middle")
    for index, (work, peer, ratio, target) in enumerate(rows):
        y = TOP + ROW * index + ROW // 2
        colour = UNSET if target is None else MET if ratio >= target else MISSED
        yield text(LEFT - 20, y + 4, f"{work} ({peer})", "end")
        yield f'<path d="M{LEFT} {y}H{x_of(ratio)}" stroke="{colour}" stroke-width="11"/>'
        if target:
            yield f'<path d="M{x_of(target)} {y - 8}v16" stroke="black" stroke-width="1.5"/>'
        yield text(x_of(max(ratio, target or 1)) + 6, y + 4, f"{ratio:,g}")
    yield "</svg>\n"


(DOCS / "performance.svg").write_text("\n".join(draw(list(summary()))))
