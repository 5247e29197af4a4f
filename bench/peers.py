"""fasttree and its peers behind one face, each growing one unpruned tree on all the columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fasttree
from bench.measure import Measure
from bench.results import OURS
from bench.workloads import Workload
from fasttree.threads import thread_count


@dataclass(frozen=True)
class Job:
    data: Workload
    max_depth: int | None = None
    regression: bool = False
    weights: np.ndarray | None = None
    n_threads: int | None = None
    options: tuple[tuple[str, Any], ...] = ()  # that only fasttree and scikit-learn take

    @property
    def threads(self) -> int:
        return thread_count(self.n_threads)


class Learner(NamedTuple):
    """Only `fit` and `predict` are timed, so a peer's `prepare` is free."""

    fit: Callable[[Any], Any]  # takes the prepared X
    n_leaves: Callable[[Any], int]
    predict: Callable[[Any, Any], np.ndarray] = lambda model, X: model.predict(X)
    prepare: Callable[[Any], Any] = lambda X: X


def measure_fit(
    measure: Measure, work: str, job: Job, targets: Mapping[str, float] | None = None
) -> Any:
    """Times the test's contender on the job, and notes its leaves and held-out score."""
    learner, data = LEARNERS[OURS if measure.who.startswith(OURS) else measure.who](job), job.data
    X = learner.prepare(data.X)
    model = measure(work, lambda: learner.fit(X), targets)
    measure.note(leaves=learner.n_leaves(model))
    if data.X_test is not None:
        predicted = learner.predict(model, learner.prepare(data.X_test))
        if job.regression:
            measure.note(held_out_RMSE=float(np.sqrt(np.mean((predicted - data.y_test) ** 2))))
        else:
            measure.note(held_out_accuracy=float(np.mean(predicted == data.y_test)))
    return model


def ours(job: Job) -> Learner:
    kind = fasttree.CARTRegressor if job.regression else fasttree.CARTClassifier
    estimator = kind(
        pruning="none", max_depth=job.max_depth, n_jobs=job.n_threads, **dict(job.options)
    )
    return Learner(
        lambda X: estimator.fit(X, job.data.y, sample_weight=job.weights),
        lambda model: model.get_n_leaves(),
    )


def scikit_learn(job: Job) -> Learner:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeRegressor if job.regression else DecisionTreeClassifier
    estimator = kind(max_depth=job.max_depth, random_state=0, **dict(job.options))
    return Learner(
        lambda X: estimator.fit(X, job.data.y, sample_weight=job.weights),
        lambda model: int(model.get_n_leaves()),
        prepare=category_codes,
    )


def category_codes(X: Any) -> Any:
    """For the peers that take only numbers."""
    if not isinstance(X, pd.DataFrame):
        return X
    coded = {name: X[name].cat.codes for name in X.select_dtypes("category")}
    return X.assign(**coded).to_numpy(np.float32)


def boosted_labels(job: Job, scores: np.ndarray) -> np.ndarray:
    return scores if job.regression else (scores > 0.5).astype(int)


def lightgbm(job: Job) -> Learner:
    """Squared error on 0 and 1 is Gini. It has no single tree for more than two classes."""
    import lightgbm

    parameters = {
        "objective": "regression",
        "learning_rate": 1.0,
        "max_depth": job.max_depth or -1,
        "num_leaves": min(2 ** (job.max_depth or 17), len(job.data.y)),
        "min_data_in_leaf": 1,
        "num_threads": job.threads,
        "verbose": -1,
    }
    return Learner(
        lambda X: lightgbm.train(
            parameters, lightgbm.Dataset(X, job.data.y, weight=job.weights), 1
        ),
        lambda model: int(model.model_to_string().split("num_leaves=")[1].split()[0]),
        lambda model, X: boosted_labels(job, model.predict(X)),
    )


def xgboost(job: Job, method: str = "hist") -> Learner:
    """Squared error on 0 and 1, as for LightGBM. More classes share one tree of vector leaves."""
    import xgboost

    parameters = {
        "tree_method": method,
        "eta": 1.0,
        "lambda": 0,
        "min_child_weight": 0,
        "max_depth": job.max_depth or 0,
        "nthread": job.threads,
    }
    y = job.data.y
    if not job.regression and y.max() > 1:
        y = np.eye(y.max() + 1, dtype=np.float32)[y]
        parameters["multi_strategy"] = "multi_output_tree"
    matrix = xgboost.QuantileDMatrix if method == "hist" else xgboost.DMatrix

    def fit(X: Any) -> Any:
        rows = matrix(X, y, weight=job.weights, enable_categorical=True, nthread=job.threads)
        return xgboost.train(parameters, rows, 1)

    def predict(model: Any, X: Any) -> np.ndarray:
        scores = model.inplace_predict(X)
        return scores.argmax(axis=1) if y.ndim == 2 else boosted_labels(job, scores)

    learner = Learner(fit, lambda model: model.get_dump()[0].count("leaf="), predict)
    return learner if method == "hist" else learner._replace(prepare=category_codes)


def ydf(job: Job) -> Learner:
    import ydf

    def columns(X: Any) -> dict[str, np.ndarray]:
        if isinstance(X, pd.DataFrame):
            text = X.select_dtypes("category").columns
            return {name: X[name].to_numpy("S" if name in text else None) for name in X}
        return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}

    learner = ydf.CartLearner(
        label="y",
        weights=None if job.weights is None else "weight",
        task=ydf.Task.REGRESSION if job.regression else ydf.Task.CLASSIFICATION,
        max_depth=-1 if job.max_depth is None else job.max_depth + 1,  # its root has depth 1
        min_examples=1,
        validation_ratio=0.0,
        num_threads=job.threads,
    )
    extra = {"y": job.data.y} | ({} if job.weights is None else {"weight": job.weights})
    return Learner(
        lambda X: learner.train(X | extra, verbose=0),
        lambda model: (model.num_nodes() + 1) // 2,
        lambda model, X: model.predict(X) if job.regression else model.predict_class(X).astype(int),
        columns,
    )


LEARNERS: dict[str, Callable[[Job], Learner]] = {
    OURS: ours,
    "scikit-learn": scikit_learn,
    "LightGBM": lightgbm,
    "XGBoost": xgboost,
    "XGBoost exact": lambda job: xgboost(job, "exact"),
    "YDF": ydf,
}
