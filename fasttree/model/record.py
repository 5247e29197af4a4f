"""What a model remembers of its pruning. It holds only JSON values, and is saved as it is."""

from typing import NotRequired, TypedDict


class HeldOutRecord(TypedDict):
    """How trees like this one did on rows that they were not grown on."""

    rows: int
    folds: int  # that were run; 0 for one set of validation rows
    error: float  # the share of the weight in a wrong class; for regression, the mean loss
    standard_error: float
    plain_error: NotRequired[float]  # if rows were weighted: with every row counting once
    cost: NotRequired[float]  # if there are costs: the mean for a row


class PruningTable(TypedDict):
    """The columns of `Tree.pruning_table`."""

    n_leaves: list[int]
    alpha: list[float]
    train_error: list[float]
    cv_error: list[float]
    cv_error_se: list[float]
    cv_loss: list[float]
    cv_loss_se: list[float]
    chosen: list[bool]


class PruningRecord(TypedDict, total=False):
    method: str  # as `pruning=` takes it
    reason: str  # why the tree was not pruned
    edited: bool  # whether it was changed after training, which voids all the rest
    search: str  # "lookahead" if that rebuilt the tree; the rest then describes the greedy tree
    grown_leaves: int  # before pruning
    held_out: HeldOutRecord
    divided_by: list[str]  # "groups" and "time", if they decided which rows were held out
    table: PruningTable  # if held-out rows chose an alpha
    loss: str  # for classes, the table's cv_loss: "brier", "log_loss" or "balanced_error"
    chosen_by: str  # the table's column that chose the size: "cv_loss" or "cv_error"
    # The method's parameters, as they were given or chosen.
    ccp_alpha: float
    ccp_risk: str
    se_rule: float
    min_improvement: float
    prune_on_tie: bool
    confidence: float
    subtree_raising: bool
    m: float
    critical_value: float
    n_leaves: int
