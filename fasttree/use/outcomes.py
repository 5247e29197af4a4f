"""What each node answers, as plain Python values and in words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.schema import Label
from fasttree.use.wording import counted, label_text, number_text, share_text


def predictions(model: Model) -> list[Label]:
    """Each node's class, or its estimate."""
    if model.schema.is_regression:
        return model.answers[:, 0].tolist()
    classes = model.schema.classes
    return [classes[label] for label in model.labels.tolist()]


def confidences(model: Model) -> NDArray[np.float64]:
    """The probability that each node gives its class."""
    return model.answers[np.arange(len(model.nodes)), model.labels]


def unweighted_confidences(model: Model) -> NDArray[np.float64]:
    """The probability of each node's class as it would be without `class_weight`."""
    return model.without_class_weights(model.answers)[np.arange(len(model.nodes)), model.labels]


def answer_texts(model: Model, at: Sequence[int] | NDArray[np.intp]) -> list[str]:
    if model.schema.is_regression:
        return [number_text(estimate) for estimate in model.answers[at, 0].tolist()]
    names = [label_text(label) for label in model.schema.classes]
    return [names[label] for label in model.labels[at].tolist()]


def outcome_texts(model: Model, at: Sequence[int] | NDArray[np.intp]) -> list[str]:
    """For the given nodes, the answer and its support: ``yes (9 rows, 77.8%)``."""
    n_rows, weights = model.nodes.n_rows[at].tolist(), model.nodes.weight[at].tolist()
    shares = [None] * len(at) if model.schema.is_regression else confidences(model)[at].tolist()
    plain = unweighted_confidences(model)[at].tolist() if model.class_factors else [None] * len(at)
    supports = list(zip(n_rows, weights, shares, plain, strict=True))
    # Most leaves of a large tree are small and pure, so few of them differ.
    texts = {support: support_text(*support) for support in set(supports)}
    return [
        f"{answer} ({texts[support]})"
        for answer, support in zip(answer_texts(model, at), supports, strict=True)
    ]


def support_text(
    n_rows: int, weight: float, share: float | None, plain: float | None = None
) -> str:
    text = counted(n_rows, "row")
    if weight != n_rows:
        text += f", weight {weight:,.0f}" if weight >= 100 else f", weight {weight:.3g}"
    return text if share is None else f"{text}, {probability_text(share, plain)}"


def probability_text(share: float, plain: float | None = None) -> str:
    """`plain` is the probability without the class weights, if training had any."""
    text = share_text(share)
    return text if plain is None else f"{text} weighted, {share_text(plain)} unweighted"
