"""Plots BLEU by turn number as SVG, from files that `rowtalk replay --scores` wrote.

python tests/benchmarks/results_plot.py edge=edge.json ddmn=ddmn.json > docs/images/bleu-by-turn.svg
"""

import json
import math
import sys
from html import escape
from pathlib import Path

MIN_TURN_COUNT = 10  # BLEU on fewer is noise
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 640, 320, 50, 500, 20, 260
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")


def draw_text(x, y, content, anchor="middle", color="#333"):
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{color}">{escape(str(content))}</text>'


def draw_plot(systems):
    turns = [turn for turn in next(iter(systems.values())).values() if turn["turns"] >= MIN_TURN_COUNT]
    curves = {name: [turn["bleu"] for turn in by_turn.values()][: len(turns)] for name, by_turn in systems.items()}
    max_bleu = 10 * math.ceil(max(map(max, curves.values())) / 10)
    xs = [LEFT + (RIGHT - LEFT) * (index + 0.5) / len(turns) for index in range(len(turns))]

    def get_y(bleu):
        return BOTTOM - (BOTTOM - TOP) * bleu / max_bleu

    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" style="font: 13px sans-serif">'
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    for bleu in range(0, max_bleu + 1, 10):
        yield f'<path d="M{LEFT} {get_y(bleu):.0f}H{RIGHT}" stroke="#ddd"/>' + draw_text(
            LEFT - 8, get_y(bleu) + 4, bleu, "end"
        )
    for number, (x, turn) in enumerate(zip(xs, turns, strict=True), 1):
        yield draw_text(x, BOTTOM + 20, f"{number} ({turn['turns']})")
    yield draw_text((LEFT + RIGHT) / 2, BOTTOM + 45, "Turn number (replies scored)")
    yield f'<g transform="rotate(-90)">{draw_text(-(TOP + BOTTOM) / 2, 16, "BLEU")}</g>'
    for index, ((name, curve), color) in enumerate(zip(curves.items(), COLORS, strict=False), 1):
        points = " ".join(f"{x:.0f},{get_y(bleu):.0f}" for x, bleu in zip(xs, curve, strict=True))
        yield f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2"/>'
        yield draw_text(RIGHT + 15, TOP + 20 * index, name, "start", color)
    yield "</svg>"


if __name__ == "__main__":
    files = dict(argument.split("=", 1) for argument in sys.argv[1:])
    print(*draw_plot({name: json.loads(Path(file).read_text())["turn"] for name, file in files.items()}), sep="\n")
