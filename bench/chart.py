"""Draws the start-up figures of the manual's table: python3 bench/chart.py < TABLE > CHART.svg"""

import math
import re
import sys

# The label of each bar, and the row that has its figure: the first of that title after the bar before.
BARS = [
    ("paddock, no network", "start-up, `--network none`, against bwrap"),
    ("paddock", "start-up with the default policy, against bwrap"),
    ("srt", "the same for srt"),
    ("Codex", "the same for Codex"),
    ("paddock, 100,000 files", "start-up in a repository of 100,000 files, against bwrap"),
    ("srt, 100,000 files", "the same for srt"),
    ("Codex, 100,000 files", "the same for Codex"),
    ("paddock, 1,000,000 files", "start-up in a repository of 1,000,000 files, against bwrap"),
]
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 180, 60, 40, 26
OURS, OTHERS, INK = "#2563a8", "#9aa3ad", "#222"


def ratios(table: str) -> list[tuple[str, float]]:
    rows = iter(re.findall(r"^\| (.*?) \|.*\| \*\*([0-9.]+)\*\* \|", table, re.MULTILINE))
    return [(label, next(float(ratio) for title, ratio in rows if title == wanted)) for label, wanted in BARS]


def draw(bars: list[tuple[str, float]]) -> str:
    height, most = TOP + ROW * len(bars) + 10, max(ratio for _, ratio in bars)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
             f'font-family="sans-serif" font-size="13" fill="{INK}">',
             f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
             '<text x="10" y="22" font-weight="bold">Start-up, as a multiple of bare bubblewrap\'s</text>']
    for row, (label, ratio) in enumerate(sorted(bars, key=lambda bar: bar[1])):
        y, length = TOP + ROW * row, math.ceil((WIDTH - LEFT - RIGHT) * ratio / most)
        colour = OURS if label.startswith("paddock") else OTHERS
        parts += [f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{label}</text>',
                  f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 7}" fill="{colour}"/>',
                  f'<text x="{LEFT + length + 6}" y="{y + 14}">{ratio:.1f}</text>']
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(draw(ratios(sys.stdin.read())))
