"""`python -m benchmarks` prints the tables of docs/figures.md."""

import argparse

from benchmarks import alibaba, edits, limits, moves, parvagpu, quality, sizing_memory, sizing_speed, speed
from benchmarks.table import show

TABLES = {
    "alibaba": alibaba,
    "quality": quality,
    "edits": edits,
    "moves": moves,
    "limits": limits,
    "parvagpu": parvagpu,
    "sizing-memory": sizing_memory,
    "sizing-speed": sizing_speed,
    "speed": speed,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--only", choices=TABLES, action="append")
for name in parser.parse_args().only or TABLES:
    show(TABLES[name].HEADER, TABLES[name].rows())
