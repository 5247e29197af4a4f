"""Every training parameter, declared and checked once for all the interfaces."""

# ruff: noqa: RUF009 (the function called in each default returns a dataclass field)

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree.errors import InputError

CLASS_CRITERIA = ("gini", "entropy", "log_loss", "gain_ratio")
REGRESSION_CRITERIA = ("squared_error", "friedman_mse", "absolute_error", "poisson")
# Other libraries' names for criteria that choose the same splits as one of ours.
SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}

# Each algorithm's defaults, and what pruning="auto" means for it.
RECIPES: dict[str, dict[str, Any]] = {
    "cart": {
        "criterion": "gini",
        "categorical_split": "subset",
        "missing": "learned",
        "min_samples_leaf": 1,
        "pruning": "cost_complexity",
    },
    "c45": {
        "criterion": "gain_ratio",
        "categorical_split": "multiway",
        "missing": "fractional",
        "min_samples_leaf": 2,
        "pruning": "error_based",
    },
    "id3": {
        "criterion": "entropy",
        "categorical_split": "multiway",
        "missing": "fractional",
        "min_samples_leaf": 1,
        "pruning": "none",
    },
}

HELD_OUT = ("validation_data", "validation_fraction")
# The parameters that each pruning method reads.
PRUNING_METHODS: dict[str, tuple[str, ...]] = {
    "none": (),
    "validation": ("min_improvement", *HELD_OUT),
    "reduced_error": ("prune_on_tie", *HELD_OUT),
    "pessimistic": (),
    "error_based": ("confidence", "subtree_raising"),
    "minimum_error": ("m", *HELD_OUT),
    "critical_value": ("critical_value", *HELD_OUT),
    "cost_complexity": ("ccp_alpha", "cv", "se_rule", "ccp_risk", *HELD_OUT),
    "optimal": ("n_leaves", *HELD_OUT),
}
PRUNING_PARAMETERS = frozenset(name for names in PRUNING_METHODS.values() for name in names)

# A parameter, and those that have nothing left to do once it is given.
SUPERSEDES = {
    "ccp_alpha": ("cv", "se_rule", *HELD_OUT),
    "cv": HELD_OUT,
    "m": HELD_OUT,
    "critical_value": HELD_OUT,
    "n_leaves": HELD_OUT,
    "validation_data": ("validation_fraction",),
    "cutoff": ("costs",),
}
NOT_IN_C45 = (
    "max_leaf_nodes",
    "min_impurity_decrease",
    "monotonic_cst",
    "category_penalty",
)


@dataclass(frozen=True)
class Accepts:
    """The values that a parameter can take, as words and as a test."""

    words: str
    test: Callable[[Any], bool]
    choices: tuple[str, ...] = ()

    def __or__(self, other: "Accepts") -> "Accepts":
        return Accepts(f"{self.words}, or {other.words}", lambda v: self.test(v) or other.test(v))


def one_of(*choices: str) -> Accepts:
    words = "one of " + ", ".join(choices)
    return Accepts(words, lambda v: isinstance(v, str) and v in choices, choices)


def whole(least: int) -> Accepts:
    return Accepts(f"a whole number of at least {least}", lambda v: _is_whole(v) and v >= least)


def number(words: str, test: Callable[[Any], bool]) -> Accepts:
    return Accepts(words, lambda v: isinstance(v, Real) and not isinstance(v, bool) and test(v))


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_constraints(value: Any) -> bool:
    signs = value.values() if isinstance(value, Mapping) else value
    return _is_list(signs) and all(isinstance(s, Real) and s in (-1, 0, 1) for s in signs)


def _has_weights_as_values(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(NOT_NEGATIVE.test, value.values()))


def _has_steps_as_values(value: Any) -> bool:
    return _has_weights_as_values(value) and all(1e-100 < step < 1e100 for step in value.values())


NOT_NEGATIVE = number("a number of at least 0", lambda v: 0 <= v < math.inf)
OPEN_SHARE = number("a share between 0 and 1", lambda v: 0 < v < 1)
SHARE = number("a share above 0 and up to 1.0", lambda v: not _is_whole(v) and 0 < v <= 1)
FLAG = Accepts("True or False", lambda v: isinstance(v, bool | np.bool_))


def _parameter(default: Any, accepts: Accepts, help: str) -> Any:
    metadata = {"help": help, "accepts": accepts, "choices": accepts.choices}
    return field(default=default, metadata=metadata)


@dataclass(kw_only=True, eq=False, repr=False)
class TreeParameters:
    """The parameters of every tree. `Parameters` and the estimators inherit these fields.

    Each field's metadata has its `help` text, what it `accepts`, and its `choices` if it has any.
    """

    criterion: str | None = _parameter(
        None,
        one_of(*CLASS_CRITERIA, *REGRESSION_CRITERIA),
        "How splits are scored. CART: gini (under pruning=auto, entropy if one class has nine "
        "tenths of the rows) or squared_error. ID3: entropy. C4.5: gain_ratio.",
    )
    categorical_split: str | None = _parameter(
        None,
        one_of("multiway", "subset", "one_vs_rest"),
        "How a categorical column is split. CART: subset. ID3 and C4.5: multiway.",
    )
    missing: str | None = _parameter(
        None,
        one_of("fractional", "learned"),
        "Whether a row that lacks the tested value takes the better branch (learned, as in CART) "
        "or part of each (fractional, as in ID3 and C4.5).",
    )
    max_depth: int | None = _parameter(None, whole(1), "The most tests on the way to a leaf.")
    min_samples_split: int | float = _parameter(
        2, whole(2) | SHARE, "The fewest rows in a node that is split, or their share of all rows."
    )
    min_samples_leaf: int | float | None = _parameter(
        None,
        whole(1) | OPEN_SHARE,
        "The fewest rows in a leaf, or their share of all rows: 1, unless pruning=auto suits it to "
        "the table. For C4.5, the weight that at least two branches must have (2).",
    )
    min_weight_fraction_leaf: float = _parameter(
        0.0,
        number("a share from 0 to 0.5", lambda v: 0 <= v <= 0.5),
        "The least share of the total weight in a leaf; for C4.5, in at least two branches.",
    )
    min_impurity_decrease: float = _parameter(
        0.0, NOT_NEGATIVE, "The least that a split must take off the whole tree's impurity."
    )
    max_leaf_nodes: int | None = _parameter(
        None, whole(2), "Grow the best splits first, up to this many leaves."
    )
    max_features: int | float | str | None = _parameter(
        None,
        whole(1) | SHARE | one_of("sqrt", "log2"),
        "How many columns, drawn at random, each node tries: a count, a share, sqrt or log2.",
    )
    monotonic_cst: Any = _parameter(
        None,
        Accepts("-1, 0 or 1 for each feature, as a list or a dict by name", _is_constraints),
        "For each feature, 1 if the prediction may only rise with it, -1 if only fall, else 0.",
    )
    split_first: Any = _parameter(
        None,
        Accepts("a list of column names or numbers", lambda v: isinstance(v, Iterable)),
        "The columns that the top levels of the tree test, in order. Pruning keeps these splits.",
    )
    threshold_step: Any = _parameter(
        None,
        Accepts("a dict from column to a step above 0", _has_steps_as_values),
        "For each of these columns, cut only at multiples of its step.",
    )
    search: str = _parameter(
        "greedy",
        one_of("greedy", "lookahead"),
        "CART: take each node's best split (greedy), or the split that leads to the best tree of "
        "the allowed size (lookahead), which takes longer.",
    )
    effort: float = _parameter(
        1,
        number("a number above 0 and up to 1000", lambda v: 0 < v <= 1000),
        "lookahead: how much to search. The time grows at least in proportion.",
    )
    categorical_features: Any = _parameter(
        None,
        Accepts("a list of column names or numbers", lambda v: isinstance(v, Iterable)),
        "Further columns to treat as categories, by name or by number from 0.",
    )
    merge_spellings: bool = _parameter(
        True, FLAG, "Treat labels that differ only in letter case or width as one category."
    )
    category_penalty: float | None = _parameter(
        None,
        NOT_NEGATIVE,
        "How much a split is marked down for choosing among many categories. On only where "
        "pruning=auto cross-validates; 0 turns it off.",
    )
    pruning: str = _parameter(
        "auto",
        one_of("auto", *PRUNING_METHODS),
        "How the tree is cut back. auto cross-validates the size and smoothing for CART (none if "
        "given just max_depth or max_leaf_nodes), and is error_based for C4.5 and none for ID3.",
    )
    smoothing: float | str = _parameter(
        "auto",
        NOT_NEGATIVE | one_of("auto"),
        "How far each node's answer is drawn toward its ancestors'; 0 gives plain shares or means. "
        "auto chooses it with the size under CART's pruning=auto, and is otherwise 0.",
    )
    ccp_alpha: float | None = _parameter(
        None, NOT_NEGATIVE, "cost_complexity: the price of a leaf, instead of cross-validating."
    )
    cv: Any = _parameter(
        None,
        whole(2)
        | Accepts("a splitter", lambda v: hasattr(v, "split") and not isinstance(v, str | bytes))
        | Accepts("a list of (train, test) row numbers", _is_list),
        "cost_complexity: the number of cross-validation folds.",
    )
    se_rule: float | None = _parameter(
        None,
        NOT_NEGATIVE | FLAG,
        "cost_complexity: take the smallest tree within this many standard errors of the best.",
    )
    ccp_risk: str = _parameter(
        "impurity",
        one_of("impurity", "error"),
        "cost_complexity: what leaves are traded for, impurity (as in scikit-learn) or error "
        "(as in rpart).",
    )
    validation_data: Any = _parameter(
        None,
        Accepts("a pair (X, y)", lambda v: not isinstance(v, tuple | list) or len(v) == 2),
        "Held-out rows to prune by.",
    )
    validation_fraction: float | None = _parameter(
        None, OPEN_SHARE, "The share of the rows to hold out and prune by."
    )
    min_improvement: float = _parameter(
        0.0, NOT_NEGATIVE, "validation: the gain in held-out accuracy that a split must exceed."
    )
    prune_on_tie: bool = _parameter(
        True, FLAG, "reduced_error: prune a subtree that does just as well as a leaf."
    )
    confidence: float = _parameter(
        0.25, OPEN_SHARE, "error_based: C4.5's confidence factor. Lower prunes more."
    )
    subtree_raising: bool = _parameter(
        True, FLAG, "error_based: let a node's heaviest branch take its place."
    )
    m: float | None = _parameter(
        None, NOT_NEGATIVE, "minimum_error: the weight of the prior, or chosen on held-out rows."
    )
    critical_value: float | None = _parameter(
        None,
        NOT_NEGATIVE,
        "critical_value: the score that a split must reach, or chosen on held-out rows.",
    )
    n_leaves: int | None = _parameter(
        None, whole(1), "optimal: the most leaves, or chosen on held-out rows."
    )
    random_state: Any = _parameter(
        None,
        whole(0)
        | Accepts(
            "a NumPy generator",
            lambda v: isinstance(v, np.random.RandomState | np.random.Generator),
        ),
        "The seed for folds, held-out rows and max_features. The default is a fixed seed, except "
        "that an estimator with max_features draws a new one, as in scikit-learn.",
    )
    n_jobs: int | None = _parameter(
        None,
        Accepts("a whole number other than 0", lambda v: _is_whole(v) and v != 0),
        "How many threads to use. The default is every usable core.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ClassifierParameters(TreeParameters):
    """The further parameters of a tree that predicts classes."""

    class_weight: Any = _parameter(
        None,
        Accepts("a dict from class to a weight of at least 0", _has_weights_as_values)
        | one_of("balanced"),
        "A weight for each class, or balanced to give all classes the same total weight.",
    )
    positive: Any = _parameter(
        None,
        Accepts("a class", lambda v: not _is_list(v)),
        "The class of interest, which scores, leaf tables and pictures speak of. Of two classes, "
        "it is by default the rarer.",
    )
    costs: Any = _parameter(
        None,
        Accepts(
            "a dict from a class, or from (actual, predicted), to a cost of at least 0",
            _has_weights_as_values,
        ),
        "What it costs to get each class wrong; other mistakes cost 1. The tree predicts the class "
        "of least expected cost, and its probabilities stay those of the data.",
    )
    cutoff: float | None = _parameter(
        None,
        number("a probability from 0 to 1", lambda v: 0 <= v <= 1),
        "Predict the positive class from this probability up.",
    )


@dataclass(kw_only=True, eq=False)
class Parameters(ClassifierParameters):
    """What the user asked for, checked. `settled` fills in what the algorithm and task decide."""

    algorithm: str = _parameter("cart", one_of(*RECIPES), "The recipe that sets the defaults.")

    # `settled` sets these: whether the user left CART's pruning at auto, and whether the size is
    # then chosen by the default's rule and not by a classical one.
    is_automatic_cart = False
    sizes_by_score = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not DEFAULTS[name] and not ACCEPTS[name].test(value):
                raise InputError(f"{name} must be {ACCEPTS[name].words}; got {value!r:.80}.")

    @classmethod
    def named(cls, given: Mapping[str, Any]) -> "Parameters":
        """From keyword arguments, with a clear error for a name that is not a parameter."""
        for name in given.keys() - DEFAULTS.keys():
            raise InputError(f"There is no parameter {name!r}.{suggestion(name, DEFAULTS)}")
        return cls(**given)

    @property
    def seed(self) -> int:
        """`random_state` as a number. A generator gives a new one each time, until settled."""
        state = self.random_state
        if state is None or _is_whole(state):
            return int(state or 0) % 2**32
        return int.from_bytes(state.bytes(4), "little")

    @property
    def implied_task(self) -> str | None:
        """The task, if the algorithm or the criterion decides it."""
        if self.criterion in REGRESSION_CRITERIA:
            return "regression"
        return "classification" if self.criterion or self.algorithm != "cart" else None

    def settled(self, regression: bool) -> "Parameters":
        """With the recipe's defaults, a pruning method and a seed. Refuses what does not combine.

        What depends on the table stays None: `cv`, `se_rule`, `validation_fraction`,
        `category_penalty` and the default tree's `min_samples_leaf` and class `criterion`.
        """
        given = {
            name
            for name, value in vars(self).items()
            if value is not DEFAULTS[name] and (DEFAULTS[name] is None or value != DEFAULTS[name])
        }
        chosen = {n: v for n, v in RECIPES[self.algorithm].items() if n not in given}
        if regression and self.criterion is None:
            chosen["criterion"] = "squared_error"
        if self.criterion in SYNONYMS:
            chosen["criterion"] = SYNONYMS[self.criterion]
        is_cart = self.algorithm == "cart"
        if self.pruning == "auto":
            if given & {"ccp_alpha", "cv"} or (is_cart and given & {"se_rule", *HELD_OUT}):
                chosen["pruning"] = "cost_complexity"
            elif is_cart and given & {"max_depth", "max_leaf_nodes"}:
                chosen["pruning"] = "none"
            chosen["is_automatic_cart"] = is_cart
            if is_cart and chosen.get("pruning", "cost_complexity") == "cost_complexity":
                chosen["sizes_by_score"] = not given & {"ccp_alpha", "ccp_risk"}
        if chosen.get("sizes_by_score"):
            chosen.pop("min_samples_leaf", None)  # These depend on the table.
            if not regression and self.criterion is None:
                del chosen["criterion"]
        settled = object.__new__(Parameters)  # Checking each value again would slow small fits.
        vars(settled).update(vars(self), **chosen, random_state=self.seed)
        _check_growth(settled, given, regression)
        _check_pruning(settled, given)
        return settled


DEFAULTS: dict[str, Any] = {f.name: f.default for f in fields(Parameters)}
ACCEPTS: dict[str, Accepts] = {f.name: f.metadata["accepts"] for f in fields(Parameters)}


def suggestion(name: object, names: Iterable[str]) -> str:
    """A sentence that offers the nearest of `names`, or nothing."""
    folded = {known.casefold(): known for known in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def _check_growth(settled: Parameters, given: set[str], regression: bool) -> None:
    algorithm, criterion = settled.algorithm, settled.criterion
    if regression and algorithm != "cart":
        raise InputError(f"algorithm={algorithm!r} only classifies. Use 'cart' for regression.")
    if regression != (criterion in REGRESSION_CRITERIA):
        task = "regression" if regression else "classification"
        fitting = ", ".join(REGRESSION_CRITERIA if regression else CLASS_CRITERIA)
        raise InputError(f"criterion={criterion!r} is not for {task}. Use one of {fitting}.")
    if regression and "class_weight" in given:
        raise InputError("class_weight is not for regression. Use sample_weight.")
    for name in sorted(given & {"positive", "costs", "cutoff"} if regression else ()):
        raise InputError(f"{name} is about classes, so it is not for regression.")
    if settled.search == "lookahead" and algorithm != "cart":
        raise InputError(f"search='lookahead' is for CART, not for algorithm={algorithm!r}.")
    if settled.search == "lookahead":
        refused = {
            "max_features": "max_features" in given,
            "criterion='gain_ratio'": criterion == "gain_ratio",
            "categorical_split='multiway'": settled.categorical_split == "multiway",
        }
        for name in filter(refused.get, refused):
            raise InputError(f"search='lookahead' does not work with {name}. Leave one out.")
    if "effort" in given and settled.search != "lookahead":
        raise InputError("effort would be ignored: it is for search='lookahead'.")
    if criterion == "absolute_error" and settled.categorical_split != "subset":
        raise InputError("criterion='absolute_error' needs categorical_split='subset'.")
    if algorithm == "c45":
        for name in ("criterion", "categorical_split", "missing"):
            if getattr(settled, name) != RECIPES["c45"][name]:
                raise InputError(
                    f"C4.5's rules need {name}={RECIPES['c45'][name]!r}. "
                    f"Use ID3 or CART for {name}={getattr(settled, name)!r}."
                )
        for name in sorted(given.intersection(NOT_IN_C45)):
            raise InputError(f"C4.5's rules have no place for {name}. Use ID3 or CART.")


def _check_pruning(settled: Parameters, given: set[str]) -> None:
    method = settled.pruning
    for name in sorted((given & PRUNING_PARAMETERS).difference(PRUNING_METHODS[method])):
        readers = " or ".join(repr(m) for m, names in PRUNING_METHODS.items() if name in names)
        why = "" if "pruning" in given else f" The default means {method!r} here, so set pruning."
        raise InputError(
            f"pruning={method!r} would ignore {name}, which is for pruning={readers}.{why}"
        )
    for name in sorted(given.intersection(SUPERSEDES)):
        for idle in sorted(given.intersection(SUPERSEDES[name])):
            raise InputError(f"{idle} would be ignored, because {name} is given. Leave one out.")
