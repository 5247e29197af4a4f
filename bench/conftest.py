"""The benchmark's options, its `measure` and `sized` fixtures, and its closing report."""

import importlib.util

import pytest

from bench.measure import Measure
from bench.report import report
from bench.results import OURS, Results, results_path

# The module without which a contender is skipped.
PEER_MODULES = {
    "LightGBM": "lightgbm",
    "XGBoost": "xgboost",
    "XGBoost exact": "xgboost",
    "YDF": "ydf",
    "Spark MLlib": "pyspark",
    "shap": "shap",
}
QUICK_DIVISOR = 20
RESULTS = pytest.StashKey[Results]()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="a twentieth of the rows")
    parser.addoption("--who", action="append", help="time only this contender; may be repeated")


def pytest_configure(config):
    config.stash[RESULTS] = Results()


def contender(item):
    return item.callspec.params.get("who", OURS) if hasattr(item, "callspec") else OURS


def pytest_collection_modifyitems(config, items):
    if chosen := config.getoption("who"):
        items[:] = [item for item in items if contender(item) in chosen]
    for item in items:
        module = PEER_MODULES.get(contender(item))
        if module and importlib.util.find_spec(module) is None:
            item.add_marker(pytest.mark.skip(reason=f"{contender(item)} is not installed"))


@pytest.fixture(scope="session")
def quick(request):
    return request.config.getoption("quick")


@pytest.fixture(scope="session")
def sized(quick):
    """A number of rows, cut down in the quick mode."""
    return lambda n_rows: max(n_rows // QUICK_DIVISOR, min(n_rows, 200)) if quick else n_rows


@pytest.fixture
def measure(request, benchmark, quick):
    section = request.module.__doc__.splitlines()[0].rstrip(".")
    results = request.config.stash[RESULTS]
    yield Measure(benchmark, results, section, contender(request.node), quick)
    benchmark.skipped = benchmark.stats is None  # A test may record figures alone.
    results.merge_into(results_path(quick))


def pytest_benchmark_group_stats():
    return []  # The report below takes the place of pytest-benchmark's tables.


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    results = config.stash[RESULTS]
    if config.getoption("who"):  # Set them beside the other contenders' stored times.
        works, stored = results.works(), Results.load(results_path(config.getoption("quick")))
        results.timings = {key: timing for key, timing in stored.timings.items() if key[0] in works}
    if config.getoption("quick"):
        terminalreporter.write_line("Quick mode. The targets are meant for the full sizes.\n")
    terminalreporter.write_line(report(results))
