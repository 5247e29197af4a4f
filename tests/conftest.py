import os
import signal

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.support.datasets import EXAMPLES

os.environ["MPLBACKEND"] = "Agg"
if "libasan" in os.environ.get("LD_PRELOAD", ""):
    # Java, browsers and database servers cannot run under it. Dask's workers must.
    os.environ["FASTTREE_SANITIZER"] = os.environ.pop("LD_PRELOAD")

# The same examples on every run. FASTTREE_EXAMPLES=2000 searches further, with fresh ones.
EXAMPLE_COUNT = os.environ.get("FASTTREE_EXAMPLES")
settings.register_profile(
    "fasttree",
    max_examples=int(EXAMPLE_COUNT or 30),
    derandomize=EXAMPLE_COUNT is None,
    deadline=None,
    database=None,
    phases=set(Phase) - {Phase.explain},  # It traces the reference line by line, for minutes.
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("fasttree")


@pytest.fixture(scope="session")
def examples():
    """The folder of textbook tables."""
    return EXAMPLES


@pytest.fixture
def hears_ctrl_c():
    """Makes SIGINT raise KeyboardInterrupt. A background job would otherwise ignore it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)
