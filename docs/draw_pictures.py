"""Remakes the manual's trees. Run it from the project's root: python -m docs.draw_pictures"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import fasttree
from bench.workloads import flights
from examples.make_tables import main as make_tables


def draw(tree, name, title):
    Path(__file__).with_name(name).write_text(tree.to_svg(title=title), encoding="utf-8")


data = flights()
table = data.X.assign(arrival=pd.Categorical.from_codes(data.y, ["in time", "late"]))
draw(fasttree.train(table, "arrival", max_leaf_nodes=8), "flights.svg", "Which flights arrive late")

with TemporaryDirectory() as folder:
    make_tables(folder)
    loans = Path(folder, "loans_2023.csv")
    tree = fasttree.train(loans, "outcome", ignore="loan_id", costs={"bad": 5}, max_leaf_nodes=6)
draw(tree, "loans.svg", "Which loans go bad")
