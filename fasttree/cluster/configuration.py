"""Which Dask cluster to train on, and the parameters that no cluster supports."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any

from fasttree.errors import InputError
from fasttree.parameters import Parameters
from fasttree.prune.methods import raises_subtrees
from fasttree.read.limits import MIN_WORKER_BYTES

if TYPE_CHECKING:
    from fasttree.cluster.workers import Workers


@dataclass(frozen=True)
class ClusterConfiguration:
    """The address of a running cluster, or the size of a local one to start.

    With neither, the current Dask client is used or, if there is none, threads of this process.
    """

    scheduler: str | None = None
    workers: int | None = None
    memory_limit: str | int | None = None  # of each worker

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "ClusterConfiguration | None":
        """Removes the cluster options from `keywords`. Returns None if none of them is set."""
        configuration = cls(**{field.name: keywords.pop(field.name, None) for field in fields(cls)})
        return None if configuration == cls() else configuration

    def __post_init__(self) -> None:
        if self.scheduler is not None and not isinstance(self.scheduler, str):
            raise InputError(f"scheduler must be an address; got {self.scheduler!r:.80}.")
        if self.scheduler is not None and (self.workers, self.memory_limit) != (None, None):
            raise InputError(
                "scheduler names a running cluster, which has its own workers and memory limit. "
                "Leave those out."
            )
        if self.workers is None and self.memory_limit is not None:
            raise InputError("memory_limit is for each worker. Add --workers N (workers=N).")
        if self.workers is not None and not (
            isinstance(self.workers, Integral) and self.workers > 0
        ):
            raise InputError(f"workers must be a whole number from 1; got {self.workers!r:.80}.")

    @contextmanager
    def connected(self) -> Iterator["Workers"]:
        """Connects to the cluster, starting it if need be. On exit, closes only what it opened."""
        try:
            import distributed
        except ImportError:
            raise ImportError(
                "A cluster needs Dask: pip install 'dask[dataframe,distributed]' cryptography"
            ) from None
        from fasttree.cluster.spill import SpillFiles
        from fasttree.cluster.trimming import Trimmer
        from fasttree.cluster.workers import Workers

        with ExitStack() as stack:
            try:
                client = self._client(stack)
                client.register_plugin(Trimmer())
                client.register_plugin(SpillFiles())
                yield Workers(client)
            except distributed.KilledWorker as error:
                raise InputError(
                    "Workers died again and again on one task, most likely for lack of memory. "
                    "Give each more (--memory-limit), or make the partitions smaller."
                ) from error

    def _client(self, stack: ExitStack) -> Any:
        from distributed import Client, Security, get_client

        from fasttree.cluster.local import local_client

        if self.scheduler is not None:
            certificate = Security().get_tls_config_for_role("client")["cert"]
            if self.scheduler.startswith("tls://") and not certificate:
                raise InputError(
                    f"{self.scheduler} needs a TLS certificate. Name its files under "
                    "distributed.comm.tls in Dask's configuration."
                )
            try:
                return stack.enter_context(Client(self.scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {self.scheduler}: {error}"
                ) from None
        if self.workers is None:
            try:
                return get_client()
            except ValueError:
                pass
        if find_spec("cryptography") is None:
            raise ImportError(
                "A local cluster keeps other users out with TLS, whose key needs the cryptography "
                "package: pip install cryptography"
            )
        return stack.enter_context(local_client(self.workers, self._bytes_each()))

    def _bytes_each(self) -> int:
        from dask.utils import parse_bytes
        from distributed.system import MEMORY_LIMIT

        if self.memory_limit is None:
            return MEMORY_LIMIT // (self.workers or 1)
        try:
            limit = parse_bytes(self.memory_limit)
        except (ValueError, AttributeError):
            limit = 0
        if limit < MIN_WORKER_BYTES:
            raise InputError(
                "memory_limit must be a size such as 4GB, and at least "
                f"{MIN_WORKER_BYTES // 10**6}MB; got {self.memory_limit!r:.80}."
            )
        return limit


def refuse_inexact(parameters: Parameters) -> None:
    """Refuses, before any data is read, parameters whose tree a cluster could not reproduce."""
    if parameters.algorithm == "c45":
        raise InputError(
            "C4.5 does not run on a cluster: it counts the distinct values of every column in "
            "every node. Use CART, or ID3 with criterion='gain_ratio'."
        )
    if parameters.criterion == "absolute_error":
        raise InputError(
            "criterion='absolute_error' does not run on a cluster, as medians do not add up over "
            "partitions. Use squared_error."
        )
    if parameters.search == "lookahead":
        raise InputError(
            "search='lookahead' does not run on a cluster. Train in memory, or use search='greedy'."
        )
    if raises_subtrees(parameters):
        raise InputError("Subtree raising does not run on a cluster. Set subtree_raising=False.")
    if not isinstance(parameters.cv, Integral | None):
        raise InputError("On a cluster rows have no numbers, so cv must be a count of folds.")
    if parameters.n_jobs not in (None, -1):
        raise InputError("n_jobs would be ignored: a cluster's workers have their own threads.")
