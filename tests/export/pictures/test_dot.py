import json
import shutil
import subprocess

import pytest

from fasttree.export.pictures.dot import to_dot
from fasttree.export.pictures.options import Options
from fasttree.export.pictures.palette import FOREGROUND
from tests.export.pictures.models import SYNTAX, balanced, chain, fan, named

pytestmark = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot on PATH")


def laid_out(model, **options):
    """The graph as Graphviz draws it."""
    source = to_dot(model, Options(**options)).encode()
    result = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, check=True)
    assert result.stderr == b""
    return json.loads(result.stdout)


def texts(item):
    return [step["text"].strip() for step in item["_ldraw_"] if step["op"] == "T"]


@pytest.mark.parametrize("classes", [(), ("only",), tuple("abcdefghijklmn")])
def test_graphviz_draws_the_same_tree_with_branches_in_order(classes):
    model = balanced(6, classes=classes)
    graph = laid_out(model)
    edges = sorted(graph["edges"], key=lambda edge: edge["head"])
    assert [edge["tail"] for edge in edges] == model.nodes.parent[1:].tolist()
    assert [texts(edge) for edge in edges[:2]] == [["≤ 0.5"], ["> 0.5"]]
    across = [float(node["pos"].split(",")[0]) for node in graph["objects"]]
    assert all(low < high for low, high in zip(across[1::2], across[2::2], strict=True))


@pytest.mark.parametrize("name", SYNTAX)
def test_names_that_are_syntax_stay_text(name):
    graph = laid_out(named(name))
    assert texts(graph)[0] == f"Decision tree for {name}"
    assert texts(graph)[1].startswith(f"{name} = ")
    assert texts(graph["objects"][0])[:2] == ["#0", name]
    assert [name] in [texts(edge) for edge in graph["edges"]]


def test_large_trees_are_cut():
    assert len(laid_out(balanced(100_000))["objects"]) == 31
    assert "+ 2,988 splits" in texts(laid_out(chain(3000))["objects"][-1])
    assert len(laid_out(fan(100))["objects"]) == 14
    assert len(laid_out(fan(100), max_depth=1, direction="right")["objects"]) == 101


def test_a_rows_path_is_highlighted():
    edges = laid_out(balanced(4), ends={5: 1})["edges"]
    assert {(e["tail"], e["head"]) for e in edges if e["color"] == FOREGROUND} == {(0, 2), (2, 5)}
