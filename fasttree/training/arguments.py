"""The arguments of training, and what they mean for the columns of a frame or a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fasttree.encode.frames import Frame, as_frame
from fasttree.encode.infer import FeatureOptions
from fasttree.encode.preparation import TargetOptions, find_columns
from fasttree.encode.roles import ROLES
from fasttree.encode.targets import is_column_key
from fasttree.errors import InputError
from fasttree.parameters import Parameters
from fasttree.progress import StagedProgress, for_stage
from fasttree.read.options import ReadOptions, Source
from fasttree.threads import thread_count

if TYPE_CHECKING:
    from fasttree.read.table import NewReader, Reading


@dataclass(slots=True)
class TrainingArguments:
    """The arguments of `train`, but for the data."""

    role_columns: Mapping[str, Any]  # a column or an array, for each of `ROLES` that was given
    task: str  # "auto" only if the target's values must decide
    parameters: Parameters
    features: Any = None
    ignore: Any = ()
    allow_fractions: bool = False  # whether numbers such as 0.5 may be classes
    read_keywords: Mapping[str, Any] = field(default_factory=dict)
    progress: StagedProgress | None = None
    # True for an estimator, whose X holds only features and whose classes are exactly those of y.
    from_estimator: bool = False
    weighs_classes: bool = True  # False if `class_weight` is applied later, fold by fold

    def __post_init__(self) -> None:
        if "exposure" not in self.role_columns:
            return
        parameters = self.parameters
        conflicts = {
            "task='classification'": self.task == "classification",
            f"criterion={parameters.criterion!r}": parameters.criterion not in (None, "poisson"),
            f"algorithm={parameters.algorithm!r}": parameters.algorithm != "cart",
        }
        for given in reversed([words for words, applies in conflicts.items() if applies]):
            raise InputError(
                f"exposure is for counts of events, which CART learns by criterion='poisson'. "
                f"Leave out exposure or {given}."
            )
        self.task, self.parameters = "regression", replace(parameters, criterion="poisson")

    @property
    def target(self) -> Any:
        return self.role_columns["target"]

    def drops_target_copies(self, frame: Frame) -> bool:
        """Whether to drop a column that repeats the target. Not if the user listed the features."""
        chosen = self.features is not None or self.from_estimator
        return not chosen and frame.named and len(frame.names) > 1

    def target_options(self, name: str) -> TargetOptions:
        parameters = self.parameters
        merges = bool(parameters.merge_spellings) and not self.from_estimator
        return TargetOptions(
            name,
            self.task,
            self.allow_fractions,
            parameters.class_weight if self.weighs_classes else None,
            parameters.criterion,
            merges,
            as_given=self.from_estimator,
        )


def role_name(key: str, frame: Frame, given: Mapping[str, Any], taken: Mapping[str, int]) -> str:
    """The name under which `evaluate` will look for the target or the exposure.

    An array that was given beside the table keeps its name, if it is a Series. That name is made to
    differ from every column's, or `evaluate` would take that column for it.
    """
    if key in taken:
        return frame.names[taken[key]]
    name = getattr(given[key], "name", None)
    name = name if isinstance(name, str) and name else {"target": "y"}.get(key, key)
    while name in frame.names:
        name += f"_{key}"
    return name


def feature_options(
    frame: Frame, arguments: TrainingArguments, taken: Mapping[str, int], reading: "Reading | None"
) -> FeatureOptions:
    """`taken` has the position of each column that has a role, such as the target."""
    parameters, features, ignore = arguments.parameters, arguments.features, arguments.ignore
    options = FeatureOptions(frame.names, range(len(frame.names)), frame.named)
    if reading is not None:
        options.spelling, options.typed = reading.spelling, reading.typed
    options.merge_spellings = bool(parameters.merge_spellings)
    if "exposure" in arguments.role_columns:
        options.exposure = role_name("exposure", frame, arguments.role_columns, taken)
    barred = set(taken.values())
    if parameters.categorical_features is not None:
        _refuse_names_for_array(frame, parameters.categorical_features)
        options.categorical = frozenset(find_columns(frame.index, parameters.categorical_features))
    if features is not None:
        options.candidates, options.chosen = find_columns(frame.index, features), True
        for key, position in taken.items():
            if position in options.candidates and not ROLES[key].may_be_feature:
                raise InputError(
                    f"{frame.names[position]!r} is the {key}, so it cannot also be in features."
                )
        barred.clear()
    if not (isinstance(ignore, tuple) and not ignore):
        barred.update(find_columns(frame.index, ignore))
    if barred:
        options.candidates = [position for position in options.candidates if position not in barred]
    return options


def _refuse_names_for_array(frame: Frame, categorical_features: Any) -> None:
    for name in () if frame.named else _names(categorical_features):
        if not frame.index.matches(name):
            raise InputError(
                f"categorical_features names {name!r}, but the data is an array, whose columns "
                "have no names. Bagging and boosting pass on a data frame as an array. Give the "
                "column's number from 0, or make its values text, as with astype(str)."
            )


def read_frame(
    source: Source, arguments: TrainingArguments, new_reader: "NewReader | None" = None
) -> tuple[Frame, "Reading"]:
    """A frame with all the file's names. Columns that are known to be of no use are not parsed."""
    from fasttree.read.table import read_arrow

    parameters, features = arguments.parameters, arguments.features
    wanted = [
        given for key, given in arguments.role_columns.items() if ROLES[key].names_column(given)
    ]
    columns = [*_listed(features), *wanted]
    by_name = all(isinstance(key, str) for key in columns)
    group_names = [name for name in [arguments.role_columns.get("groups")] if isinstance(name, str)]
    reading = read_arrow(
        source,
        ReadOptions(**arguments.read_keywords),
        columns=list(dict.fromkeys(columns)) if features is not None and by_name else None,
        ignore=[name for name in _names(arguments.ignore) if name not in wanted],
        categorical=_names(parameters.categorical_features) + group_names,
        target=arguments.target if isinstance(arguments.target, str) else None,
        needed=_names(wanted) + _names(features),
        n_threads=thread_count(parameters.n_jobs),
        progress=for_stage(arguments.progress, "Reading"),
        new_reader=new_reader,
    )
    parsed = as_frame(reading.table)
    if parsed.names == reading.names:
        return parsed, reading
    names = reading.names
    frame = Frame(names, parsed.n_rows, lambda j: parsed.read(parsed.index.position(names[j])))
    return frame, reading


def _listed(keys: Any) -> list[Any]:
    return [] if keys is None else [keys] if is_column_key(keys) else list(keys)


def _names(keys: Any) -> list[str]:
    return [key for key in _listed(keys) if isinstance(key, str)]
