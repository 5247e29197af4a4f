"""Sums over the partitions of a Dask data frame that has no target."""

import pickle
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any
from uuid import uuid4

import dask

from fasttree.cluster.frames import dask_frame
from fasttree.prune.rows import Total

FAN_IN = 8


def add_up_partitions(function: Callable[[Any], Total], data: Any) -> Total:
    """The sum, by ``+``, of `function` of each partition. Only the total leaves the workers."""
    # As bytes, the function and its tree are sent once and not with each task.
    sent = dask.delayed(pickle.dumps(function), name=f"fasttree-function-{uuid4().hex}")
    results = [dask.delayed(_call)(sent, part) for part in dask_frame(data).to_delayed()]
    while len(results) > 1:
        starts = range(0, len(results), FAN_IN)
        results = [dask.delayed(reduce)(add, results[k : k + FAN_IN]) for k in starts]
    return results[0].compute()


def _call(function: bytes, partition: Any) -> Any:
    return pickle.loads(function)(partition)
