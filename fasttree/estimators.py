"""scikit-learn estimators over the same pipeline as `fasttree.train`."""

import textwrap
import warnings
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.metadata_routing import UNUSED

from fasttree.encode.categories import sorted_labels
from fasttree.encode.frames import as_frame, is_partitioned
from fasttree.encode.preparation import Target
from fasttree.encode.roles import given_roles
from fasttree.encode.targets import is_column_key
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.routing import visits
from fasttree.parameters import (
    DEFAULTS,
    PRUNING_PARAMETERS,
    ClassifierParameters,
    Parameters,
    TreeParameters,
)
from fasttree.recipe import features_tried
from fasttree.training.arguments import TrainingArguments
from fasttree.training.fit import Fit
from fasttree.training.in_memory import prepare_table
from fasttree.training.on_cluster import prepared_dask_frame
from fasttree.tree import Tree
from fasttree.use.predict import label_array

Class = TypeVar("Class", bound=type)

# Keeps scikit-learn's metadata routing from offering `check_input` as something to route.
NOT_METADATA = {"check_input": UNUSED}

ATTRIBUTES = """
Attributes
----------
tree_ : Tree
    The fitted tree, which prints, draws, explains, exports and saves itself.
n_features_in_ : int
feature_names_in_ : ndarray of str
    Only if X had text as column names.
feature_importances_ : ndarray of shape (n_features_in_,)
max_features_ : int
n_outputs_ : int
    Always 1.
"""
CLASS_ATTRIBUTES = """\
classes_ : ndarray
    The classes in y, sorted.
n_classes_ : int
"""


@dataclass_transform(kw_only_default=True, eq_default=False)
def _estimator(cls: Class) -> Class:
    """Makes `__init__` from the class's fields, and documents them from `Parameters`."""
    dataclass(kw_only=True, repr=False, eq=False)(cls)
    if cls.__name__.startswith("_"):
        return cls
    lines = [cls.__doc__ or "", "", "Parameters", "----------"]
    defaults = {field.name: field.default for field in fields(cls)}
    for field in fields(Parameters):
        if field.name in defaults:
            accepted = field.metadata["accepts"].words
            lines.append(f"{field.name} : {accepted}, default={defaults[field.name]!r}")
            lines += [f"    {line}" for line in textwrap.wrap(field.metadata["help"], 84)]
    lines += ['splitter : "best"', "    Every split is exact, so there is no other.", ATTRIBUTES]
    cls.__doc__ = "\n".join(lines) + (CLASS_ATTRIBUTES if "class_weight" in defaults else "")
    return cls


@_estimator
class _TreeEstimator(BaseEstimator, TreeParameters):
    _algorithm: ClassVar[str] = "cart"
    _task: ClassVar[str]

    criterion: str | None = None
    splitter: str = "best"
    categorical_split: str = "subset"
    missing: str = "learned"

    # Groups that are routed to an outer splitter come here too only after `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {
        "groups": False,
        "time": False,
        **NOT_METADATA,
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        check_input: bool = True,
    ) -> Self:
        """Grow the tree and prune it.

        Parameters
        ----------
        X : table, array or sparse matrix of shape (n_samples, n_features)
            Text, categories, dates and missing values need no preparation.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        groups : array-like of shape (n_samples,) or str, optional
            Rows of one group share a fold. A name makes that column of X the groups, and no
            feature.
        time : array-like of shape (n_samples,) or str, optional
            Folds train on earlier rows and test on later ones. A name works as for `groups`.
        check_input : bool
            Accepted here and in the predicting methods because ensembles pass it. The input is
            always checked.

        Returns
        -------
        self
        """
        roles = given_roles(y, sample_weight=sample_weight, groups=groups, time=time)
        return self._keep(self._fit(X, roles), X, y)

    def _keep(self, fit: Fit, X: Any, y: Any) -> Self:
        """Sets the fitted attributes."""
        fit.report()
        if fit.target.n_missing:
            warnings.warn(f"{fit.target.n_missing} rows lack y and are left out.", stacklevel=3)
        self.tree_ = Tree(fit.model)
        schema = fit.model.schema
        self.n_features_in_ = len(schema.offered or schema.features)
        self.n_outputs_ = 1
        n_features = len(schema.features)
        self.max_features_ = features_tried(self.max_features, n_features) or n_features
        if schema.named and all(isinstance(name, str) for name in _column_labels(X)):
            self.feature_names_in_ = np.array(schema.offered or schema.feature_names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self._record_target(fit.target, y)
        return self

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The index in ``tree_.nodes`` of each row's leaf; see `Tree.apply`."""
        if is_partitioned(X):
            return self._fitted_tree().apply(X)
        cells = self._cells(X)
        return self.tree_._predictor.stops(cells, self.n_jobs)

    def decision_path(self, X: Any, check_input: bool = True) -> csr_matrix:
        """A sparse matrix with a 1 for each row and each of ``tree_.nodes`` that it passes."""
        cells = self._cells(X)
        rows, visited = visits(self.tree_.nodes, cells)
        shape = (len(cells), len(self.tree_.nodes))
        return csr_matrix((np.ones(len(rows), bool), (rows, visited)), shape).astype(np.intp)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The values of `ccp_alpha` at which the unpruned tree changes.

        Returns
        -------
        Bunch
            `ccp_alphas`, ascending and distinct, and the `impurities` of the pruned trees.
        """
        from fasttree.prune.table import cost_complexity_path

        unpruned = {name: DEFAULTS[name] for name in PRUNING_PARAMETERS} | {"pruning": "none"}
        fit = self._fit(X, given_roles(y, sample_weight=sample_weight), **unpruned)
        alphas, impurities = cost_complexity_path(fit.model)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def get_depth(self) -> int:
        """The most tests on the way to a leaf."""
        return self._fitted_tree().depth

    def get_n_leaves(self) -> int:
        """The number of leaves, with the empty branches of multiway splits."""
        return self._fitted_tree().n_leaves

    def to_sklearn(self) -> Any:
        """A fitted scikit-learn tree that takes the same columns; see `Tree.to_sklearn`."""
        from fasttree.export.sklearn import to_sklearn

        model = self._fitted_tree().model
        return to_sklearn(model, model.schema.offered, getattr(self, "classes_", None))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the splits remove; 0 if it was left out."""
        tree = self._fitted_tree()
        shares = dict(zip(tree.feature_names, tree.feature_importances, strict=True))
        return np.array([shares.get(name, 0.0) for name in tree.model.schema.offered or shares])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        if self.criterion == "poisson":
            tags.target_tags.positive_only = True
        return tags

    def _fit(self, X: Any, role_columns: dict[str, Any], **overrides: Any) -> Fit:
        if self.splitter != "best":
            raise InputError(f"splitter must be 'best': splits are exact. Got {self.splitter!r}.")
        given = {name: value for name, value in vars(self).items() if name in DEFAULTS}
        if self.max_features is not None and self.random_state is None:
            # As in scikit-learn, or a hand-written forest would be one tree many times over.
            given["random_state"] = check_random_state(None)
        parameters = Parameters(algorithm=self._algorithm, **given | overrides)
        arguments = TrainingArguments(role_columns, self._task, parameters, from_estimator=True)
        if is_partitioned(X):
            with prepared_dask_frame(X, arguments) as training:
                return training.fit()
        y = arguments.target
        if is_column_key(y):
            raise InputError(f"y must be one column of values, but its shape is (): {y!r:.60}.")
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected. Use ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return prepare_table(X, arguments).fit()

    def _record_target(self, target: Target, y: Any) -> None:
        """Sets the attributes that describe y, of which a regressor has none."""

    def _fitted_tree(self) -> Tree:
        if not hasattr(self, "tree_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.tree_

    def _lazily(self, method: str, X: Any) -> Any:
        """For a Dask data frame, a lazy series or frame with its index."""
        from fasttree.cluster.frames import lazy_answers

        schema = self._fitted_tree().model.schema
        alone = copy(self).set_params(n_jobs=1, validation_data=None, cv=None)
        labels = schema.target.name if method == "predict" else vars(self)["classes_"]
        return lazy_answers(getattr(alone, method), X, schema, labels)

    def _cells(self, X: Any) -> Cells:
        tree, frame = self._fitted_tree(), as_frame(X)
        width = len(frame.names)
        if width != self.n_features_in_ and not (frame.named and tree.model.schema.named):
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return tree._predictor.encoder.frame_cells(frame, self.n_jobs)


@_estimator
class _TreeClassifier(ClassifierMixin, _TreeEstimator, ClassifierParameters):
    _task: ClassVar[str] = "classification"

    __metadata_request__predict: ClassVar[dict[str, Any]] = NOT_METADATA
    __metadata_request__predict_proba: ClassVar[dict[str, Any]] = NOT_METADATA

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Each row's most probable class."""
        if is_partitioned(X):
            return self._lazily("predict", X)
        cells = self._cells(X)
        names = self.classes_ if self._columns is None else self.classes_[self._columns]
        return self.tree_._predictor.labels(cells, names, self.n_jobs)

    def predict_proba(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`."""
        if is_partitioned(X):
            return self._lazily("predict_proba", X)
        cells = self._cells(X)
        answers = self.tree_._predictor.answers(cells, self.n_jobs)
        if self._columns is None:
            return answers
        probabilities = np.zeros((len(answers), self.n_classes_))
        shared = self._columns >= 0
        probabilities[:, self._columns[shared]] = answers[:, shared]
        return probabilities

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The natural logarithm of `predict_proba`, which is -inf where that is 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _record_target(self, target: Target, y: Any) -> None:
        """`classes_` are those in y. The tree adds declared ones, and lacks those of no weight."""
        labels, in_tree = target.labels, target.inferred.column.categories
        assert labels is not None
        classes = tuple(sorted_labels(labels.present()))
        dtype = getattr(y, "dtype", None)
        typed = isinstance(dtype, np.dtype) and dtype.kind in "biufUM"
        self.classes_ = np.array(classes, dtype) if typed else label_array(classes).copy()
        self.n_classes_ = len(classes)
        self._columns: NDArray[np.intp] | None = None  # each of the tree's classes, in `classes_`
        if classes != in_tree:
            index = {label: k for k, label in enumerate(classes)}
            self._columns = np.array([index.get(label, -1) for label in in_tree])


@_estimator
class CARTClassifier(_TreeClassifier):
    """A binary classification tree, by default pruned to the size that cross-validates best."""


@_estimator
class C45Classifier(_TreeClassifier):
    """Quinlan's C4.5, by the rules of Weka's J48, with its error-based pruning."""

    _algorithm: ClassVar[str] = "c45"

    criterion: str = "gain_ratio"
    categorical_split: str = "multiway"
    missing: str = "fractional"
    min_samples_leaf: int | float = 2


@_estimator
class ID3Classifier(_TreeClassifier):
    """The textbook's ID3: multiway splits by information gain, unpruned by default."""

    _algorithm: ClassVar[str] = "id3"

    criterion: str = "entropy"
    categorical_split: str = "multiway"
    missing: str = "fractional"
    min_samples_leaf: int | float = 1


@_estimator
class CARTRegressor(RegressorMixin, _TreeEstimator):
    """A binary regression tree, by default pruned to the size that cross-validates best."""

    _task: ClassVar[str] = "regression"

    criterion: str = "squared_error"

    __metadata_request__predict: ClassVar[dict[str, Any]] = NOT_METADATA

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        exposure: Any = None,
        check_input: bool = True,
    ) -> Self:
        """Grow the tree and prune it.

        Parameters
        ----------
        X, y, sample_weight, groups, time, check_input
            As for `CARTClassifier.fit`.
        exposure : array-like of shape (n_samples,) or str, optional
            Each row's time at risk, if y counts events. The criterion is then "poisson", and
            `predict` gives the rate for one unit. A name works as for `groups`.

        Returns
        -------
        self
        """
        roles = given_roles(
            y, sample_weight=sample_weight, groups=groups, time=time, exposure=exposure
        )
        is_implied = exposure is not None and self.criterion == CARTRegressor.criterion
        return self._keep(self._fit(X, roles, **{"criterion": None} if is_implied else {}), X, y)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """R². After a fit with `exposure` it is that of the rates, and y holds counts again."""
        tree = self._fitted_tree()
        if exposure is None and tree.model.schema.exposure is None:
            return float(super().score(X, y, sample_weight))
        return float(tree.evaluate(X, y, sample_weight=sample_weight, exposure=exposure)["r2"])

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Each row's estimate or, after a fit with `exposure`, its rate."""
        if is_partitioned(X):
            return self._lazily("predict", X)
        cells = self._cells(X)
        return self.tree_._predictor.predict(cells, self.n_jobs)


def _column_labels(X: Any) -> Any:
    """As the table has them: pandas allows labels that are not text."""
    return X.columns if hasattr(X, "iloc") else ()
