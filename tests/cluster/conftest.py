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
    # A user whose cluster has TLS puts its key in Dask's settings, for `scheduler=` to find.
    security = connection.security
    settings = {
        "distributed.comm.tls.ca-file": security.tls_ca_file,
        "distributed.comm.tls.client.cert": security.tls_client_cert,
        "distributed.comm.tls.client.key": security.tls_client_key,
    }
    with connection.as_current(), pytest.importorskip("dask").config.set(settings):
        yield connection
