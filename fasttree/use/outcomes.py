"""What each node answers, as plain Python values and in words."""

from collections.abc import Mapping, Sequence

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


def unweighted_sizes(model: Model) -> NDArray[np.float64]:
    """Each node's weight as it would be without `class_weight`."""
    if not model.class_factors or model.nodes.class_weights is None:
        return model.nodes.weight
    factors = np.array(model.class_factors)
    return (model.nodes.class_weights / np.where(factors > 0, factors, 1)).sum(axis=1)


def event_counts(model: Model) -> NDArray[np.float64]:
    """For a tree with an exposure, the events among each node's training rows."""
    return model.nodes.plain_value() * model.nodes.weight


def answer_for(model: Model, ends: Mapping[int, float]) -> NDArray[np.float64]:
    """The answer for a row that ends at these nodes, with these shares."""
    return np.array(list(ends.values())) @ model.answers[list(ends)]


def prediction_text(model: Model, ends: Mapping[int, float]) -> str:
    """A sentence that gives the prediction for a row that ends at these nodes."""
    target, answer = label_text(model.schema.target.name), answer_for(model, ends)
    if model.schema.is_regression:
        exposure = model.schema.exposure
        unit = f" per unit of {label_text(exposure)}" if exposure else ""
        return f"Prediction: {target} = {number_text(answer[0])}{unit}."
    winner = model.decision.classes(answer[None])[0]
    label = label_text(model.schema.classes[winner])
    plain = model.without_class_weights(answer)[winner] if model.class_factors else None
    probability = probability_text(answer[winner], plain)
    return f"Prediction: {target} = {label}, with probability {probability}."


def answer_texts(model: Model, at: Sequence[int] | NDArray[np.intp]) -> list[str]:
    if model.schema.is_regression:
        return [number_text(estimate) for estimate in model.answers[at, 0].tolist()]
    names = [label_text(label) for label in model.schema.classes]
    return [names[label] for label in model.labels[at].tolist()]


def outcome_texts(model: Model, at: Sequence[int] | NDArray[np.intp]) -> list[str]:
    """For the given nodes, the answer and its support: ``yes (9 rows, 77.8%)``."""
    n_rows, weights = model.nodes.n_rows[at].tolist(), model.nodes.weight[at].tolist()
    if model.schema.exposure:
        facts = zip(answer_texts(model, at), n_rows, event_counts(model)[at], weights, strict=True)
        return [
            f"{rate} ({counted(rows, 'row')}, {events_text(events)}, exposure {amount_text(time)})"
            if rows
            else f"{rate} (0 rows)"
            for rate, rows, events, time in facts
        ]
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
    if n_rows and weight != n_rows:  # `refit` leaves a trace of weight where no row came.
        text += f", weight {amount_text(weight)}"
    return text if share is None else f"{text}, {probability_text(share, plain)}"


def amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def events_text(events: float) -> str:
    amount = amount_text(round(events, 6))  # A rate times its exposure is not exactly whole.
    return "1 event" if amount == "1" else f"{amount} events"


def probability_text(share: float, plain: float | None = None) -> str:
    """`plain` is the probability without the class weights, if training had any."""
    text = share_text(share)
    return text if plain is None else f"{text} weighted, {share_text(plain)} unweighted"
