"""Remakes flights.svg. Run it from the project's root: python -m docs.draw_flights"""

from pathlib import Path

import pandas as pd

import fasttree
from bench.workloads import flights

data = flights()
table = data.X.assign(arrival=pd.Categorical.from_codes(data.y, ["in time", "late"]))
tree = fasttree.train(table, target="arrival", max_leaf_nodes=8)
Path(__file__).with_name("flights.svg").write_text(tree.to_svg(), encoding="utf-8")
