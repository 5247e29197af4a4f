"""How long work tells its caller how far it is."""

from collections.abc import Callable
from functools import partial

Progress = Callable[[float], None]  # takes the share that is done, from 0 to 1
StagedProgress = Callable[[str, float], None]  # takes the name of a stage first


def for_stage(progress: StagedProgress | None, stage: str) -> Progress | None:
    return None if progress is None else partial(progress, stage)
