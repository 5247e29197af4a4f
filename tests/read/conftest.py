import pytest

from fasttree.read import delimited
from fasttree.read.options import ReadOptions
from fasttree.read.table import read_arrow


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes as a file, and returns its path."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Reads text or bytes as a file, and returns a list of cells for each column."""

    def read(content, **options):
        return read_arrow(save(content), ReadOptions(**options)).table.to_pydict()

    return read


@pytest.fixture
def small_parts(monkeypatch):
    """Cuts even a small file into many parts."""
    monkeypatch.setattr(delimited, "PART_BYTES", 64)
    monkeypatch.setattr(delimited, "PART_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(delimited, "PART_BYTES_PER_SKIPPED", 1)
