"""What the engine needs to know to choose splits and to stop, with every default settled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    criterion: str = "gini"  # or entropy, gain_ratio, squared_error, poisson, absolute_error
    categorical_split: str = "subset"  # or multiway, one_vs_rest
    missing: str = "learned"  # or fractional
    # C4.5's M. If set, C4.5's own rules choose the splits and thresholds, and collapse the tree.
    c45_min_weight: float | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    max_features: int | None = None
    min_samples_split: int = 2  # rows, whatever their weight
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    # A node stays a leaf if its whole cost, over the root's weight, is below this. Pruning at an
    # alpha of at least this much would remove any subtree there, so it need not be grown.
    min_impurity_split: float = 0.0
    # The least gain, as impurity times weight, that pruning will ask of a split. A branch stops
    # once its last splits have together fallen well short of that. 0 lets every branch grow.
    break_even_gain: float = 0.0
    # A node at depth d searches only the d-th of these features, and takes its best allowed split
    # however little that gains. If there is none, the node is searched as usual.
    split_first: tuple[int, ...] = ()
    # One per feature: 1 if the estimate, or the second class's share, may only rise with it,
    # -1 if it may only fall, else 0.
    monotonic_cst: tuple[int, ...] | None = None
    # A split that picks among many categories finds gain in noise. If this is positive, only the
    # share of a column's gain counts that beats chance by this many standard deviations.
    category_penalty: float = 0.0
    # How much uneven weights raise that chance: n * sum(w^2) / sum(w)^2, Kish's design effect.
    design_effect: float = 1.0
    # The weight of a typical row, against which parts of rows are measured. Growers set it.
    row_weight: float = 1.0
    seed: int = 0

    @property
    def method(self) -> tuple[str, str, bool]:
        """The part of the rules that decides how a grower lays out its table."""
        return self.criterion, self.missing, self.c45_min_weight is not None

    @property
    def limits_slivers(self) -> bool:
        """Whether growth needs `row_weight`. C4.5's own minimum weight already stops slivers."""
        return self.missing == "fractional" and self.c45_min_weight is None
