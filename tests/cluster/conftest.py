import os

import pytest

pytest.importorskip("distributed")


@pytest.fixture(scope="module", autouse=True)
def _sanitizer_in_workers():
    with pytest.MonkeyPatch.context() as patch:
        if "FASTTREE_SANITIZER" in os.environ:
            patch.setenv("LD_PRELOAD", os.environ["FASTTREE_SANITIZER"])
        yield


@pytest.fixture(scope="module")
def connection():
    """Two worker processes on loopback."""
    from fasttree.cluster.configuration import ClusterConfiguration

    with ClusterConfiguration(workers=2, memory_limit="2GB").connected() as workers:
        yield workers.client


@pytest.fixture
def client(connection):
    connection.wait_for_workers(2, timeout=60)
    with connection.as_current():
        yield connection
