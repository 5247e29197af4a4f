"""How a tree was pruned, and how it did on held-out rows, in words."""

from fasttree.model.fitted import Model
from fasttree.model.record import HeldOutRecord
from fasttree.prune.record import count_stored_leaves

REGRESSION_ERRORS = {
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "poisson": "half the mean Poisson deviance",
}
CLASS_LOSSES = {"brier": "Brier score", "log_loss": "log loss", "balanced_error": "balanced error"}
SETTINGS_SHOWN = ("ccp_alpha", "confidence", "m", "critical_value", "n_leaves")


def measure_names(model: Model) -> tuple[str, str]:
    """What the pruning table's errors are, and its losses."""
    if not model.schema.is_regression:
        return "error rate", CLASS_LOSSES[model.pruning.get("loss", "brier")]
    name, table = REGRESSION_ERRORS[model.criterion], model.pruning.get("table")
    is_capped = table is not None and table["cv_loss"] != table["cv_error"]
    return name, f"{name}, outliers capped" if is_capped else name


def summary_lines(model: Model) -> list[str]:
    """A line on the pruning and, if rows were held out, a line on how it did on them."""
    record = model.pruning
    method = record.get("method", "none")
    if record.get("edited"):
        return ["Edited after training, so it has no held-out estimate."]
    if method == "none":
        return [f"Not pruned: {record['reason']}." if "reason" in record else "Not pruned."]
    settings = {name: value for name, value in record.items() if name in SETTINGS_SHOWN}
    if model.smoothing:
        settings["smoothing"] = model.smoothing
    shown = ", ".join(
        f"{name}={value}" if name == "n_leaves" else f"{name}={value:.4g}"
        for name, value in settings.items()
    )
    how, n_leaves = f"{method} ({shown})" if shown else method, count_stored_leaves(model.nodes)
    lines = [f"Pruned by {how} from {record['grown_leaves']:,} to {n_leaves:,} non-empty leaves."]
    of_what = ""
    if record.get("search") == "lookahead":
        lines = [f"Sized by {how} on the greedy tree, then rebuilt by lookahead."]
        of_what = " for the greedy tree of this size, not for lookahead"
    if held_out := record.get("held_out"):
        scores, divided_by = _scores(model, held_out), record.get("divided_by", [])
        lines.append(f"Held-out estimate{of_what}: {scores} ({_source(held_out, divided_by)}).")
    return lines


def _scores(model: Model, held_out: HeldOutRecord) -> str:
    regression, spread = model.schema.is_regression, held_out["standard_error"]

    def figure(error: float) -> str:
        return f"{error:.4g}" if regression else f"{1 - error:.1%}"

    name = measure_names(model)[0] if regression else "accuracy"
    text = f"{name} {figure(held_out['error'])} ± {spread:{'.2g' if regression else '.1%'}}"
    if "plain_error" in held_out:
        text = f"weighted {text}, unweighted {figure(held_out['plain_error'])}"
    elif model.class_factors:
        text = f"weighted {text}"
    if "cost" in held_out:
        text += f", cost {held_out['cost']:.4g} a row"
    return text


def _source(held_out: HeldOutRecord, divided_by: list[str]) -> str:
    n_folds, n_rows = held_out["folds"], held_out["rows"]
    by = f" by {' and '.join(divided_by)}" if divided_by else ""
    if n_folds == 0:
        return f"{n_rows:,} validation rows{by}; optimistic, as they guided the pruning"
    if n_folds == 1:
        return f"a trial tree, on {n_rows:,} rows held out from it{by}"
    return f"{n_folds}-fold cross-validation{by}"
