"""The former names, until the tests import `partitioning`."""

from tests.cluster.partitioning import *  # noqa: F403
from tests.cluster.partitioning import partitioned as spread  # noqa: F401
