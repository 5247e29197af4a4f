import contextlib
import json
import pickle
import random

import numpy as np
import pytest

import fasttree
from fasttree import InputError, Tree
from fasttree.export.loading import from_json
from fasttree.export.saving import to_json
from tests.support.random_tables import ALL_KINDS, random_table

RECIPES = {
    "cart": (3, {}),
    "id3": (2, {"algorithm": "id3", "max_depth": 3}),
    "c45": (3, {"algorithm": "c45", "class_weight": "balanced"}),
    "regression": (0, {"task": "regression", "max_depth": 4, "missing": "fractional"}),
    "monotonic": (2, {"monotonic_cst": {"normal0": 1}, "max_depth": 4}),
    "one leaf": (1, {}),
}
ODD_VALUES = [
    *(-2, -1, 0, 1, 2, 3, 7, 255, 2**31 - 1, 2**31, 10**400, 0.5, 1e308, -1e308, 5e-324),
    *("inf", "-inf", "nan", "", "category", "ordered", "datetime", "time", "number", "poisson"),
    *(None, True, [], {}, [[]], [0], {"name": "z", "kind": "number"}),
]


@pytest.fixture(scope="module", params=RECIPES)
def fitted(request):
    n_classes, parameters = RECIPES[request.param]
    X, y, weights = random_table(7, 150, n_classes, ALL_KINDS, missing=0.1, weights="real")
    return fasttree.train(X, y, sample_weight=weights, **parameters), X, y


def test_a_loaded_tree_is_the_same_tree(fitted, tmp_path):
    tree, X, _ = fitted
    tree.save(tmp_path / "tree.json")
    for copy in fasttree.load(tmp_path / "tree.json"), pickle.loads(pickle.dumps(tree)):
        assert copy.model.schema == tree.model.schema
        assert copy.nodes.arrays().keys() == tree.nodes.arrays().keys()
        for name, array in tree.nodes.arrays().items():
            np.testing.assert_array_equal(getattr(copy.nodes, name), array, name, strict=True)
        assert to_json(copy.model) == to_json(tree.model)
        assert (copy.predict(X) == tree.predict(X)).all()


def test_pickles_hold_the_versioned_format(fitted):
    assert to_json(fitted[0].model) in pickle.dumps(fitted[0])


def test_the_manuals_example_loads(examples):
    page = (examples.parent / "docs" / "model-format.md").read_text()
    saved = page.split("```json\n")[1].split("```")[0].encode()
    model = from_json(saved, "The example")
    assert to_json(model) == saved
    rows = [{"outlook": "sunny", "humidity": humidity} for humidity in (70, 90)]
    assert Tree(model).predict(rows).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved[: len(saved) // 2], "cut short"),
        (lambda saved: b"", "not a fasttree model"),
        (lambda saved: b"\x80\x04\x95\xff", "not a fasttree model"),
        (lambda saved: b"[" * 100_000, "not a fasttree model"),
        (lambda saved: b'{"a": 1}', "not a fasttree model"),
        (lambda saved: saved.replace(b'"version": 2', b'"version": 3'), "Upgrade"),
        (lambda saved: saved.replace(b'"feature": [0]', b'"feature": [1]'), "'feature' is out"),
        (lambda saved: saved.replace(b'"test": [1,0,0]', b'"test": [0,1,0]'), "form a tree"),
        (lambda saved: saved.replace(b"[1.5]", b"[NaN]"), "NaN"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    saved = to_json(fasttree.train({"x": [1, 2]}, [0, 1], pruning="none").model)
    (tmp_path / "tree.json").write_bytes(damage(saved))
    with pytest.raises(InputError, match=f"tree.json.*{message}"):
        fasttree.load(tmp_path / "tree.json")


def mutate(document, rng):
    """Changes, drops, repeats or swaps one entry at a random depth."""
    holder = document[rng.choice(["nodes", "nodes", "nodes", "schema", "training", "pruning"])]
    while isinstance(holder, dict | list) and holder:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key, other = rng.choice(keys), rng.choice(keys)
        if isinstance(holder[key], dict | list) and rng.random() < 0.9:
            holder = holder[key]
            continue
        action = rng.random()
        if action < 0.1:
            del holder[key]
        elif action < 0.4:
            holder[key], holder[other] = holder[other], holder[key]
        elif action < 0.6 and type(holder[key]) in (int, float):
            holder[key] += rng.choice([-1, 1])
        else:
            holder[key] = json.loads(json.dumps(rng.choice(ODD_VALUES)))
        return


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_mutated_model_is_refused_or_works(fitted):
    tree, X, y = fitted
    saved, rng, n_loaded = to_json(tree.model), random.Random(0), 0
    rows = X[:30].assign(y=y)
    for _ in range(400):
        document = json.loads(saved)
        for _ in range(rng.choice([1, 1, 2])):
            mutate(document, rng)
        try:
            mutant = Tree(from_json(json.dumps(document).encode(), "The mutant"))
        except InputError:
            continue
        n_loaded += 1
        assert to_json(from_json(to_json(mutant.model), "Its copy")) == to_json(mutant.model)
        assert str(mutant)
        assert mutant.n_leaves <= mutant.n_nodes
        uses = [mutant.predict, mutant.shap_values, mutant.evaluate]
        with contextlib.suppress(InputError):  # A mutated column may no longer fit the data.
            rng.choice(uses)(rows)
        with contextlib.suppress(InputError):
            mutant.pruning_table()
            mutant.prune("cost_complexity", ccp_alpha=0.01)
    assert 0 < n_loaded < 400
