"""A file with more columns than rows is read another way, to the same table."""

import random

import pytest

from fasttree import InputError
from fasttree.read import wide
from fasttree.read.options import ReadOptions
from fasttree.read.table import read_arrow

PLAIN = [["1", "25", "-3"], ["0.5", "7", "NA", ""], ["1.234", "5"], ["2.0", "3.0"], ["1e3", "-9"]]
OTHER = [["007", "1"], ["a", '"b,;c"'], ["9007199254740993", "1"], ["5%", "7%"], [""], ["inf", "1"]]


def read_both_ways(monkeypatch, path, **options):
    """The two readings, and how many columns the wide reader left to the ordinary one."""
    expected, n_ordinary, read = read_arrow(path, ReadOptions(**options)), [], wide.WideReader.read

    def counting(self):
        read(self)
        n_ordinary.append(len(self.stats))

    monkeypatch.setattr(wide, "FEWEST_COLUMNS", 1)
    monkeypatch.setattr(wide, "PART_BYTES", 500)
    monkeypatch.setattr(wide.WideReader, "read", counting)
    found = read_arrow(path, ReadOptions(**options))
    assert found.table.equals(expected.table)
    assert (found.names, found.notes, found.spelling) == (
        expected.names,
        expected.notes,
        expected.spelling,
    )
    return n_ordinary[0]


@pytest.mark.parametrize("seed", range(12))
def test_gives_the_ordinary_readers_table(save, monkeypatch, seed):
    rng = random.Random(seed)
    separator, decimal = rng.choice([",.", "\t.", ";,"])
    pools = [*PLAIN * 12, *OTHER * 2]
    rng.shuffle(pools)
    rows = [[rng.choice(pool).replace(".", decimal) for pool in pools] for _ in range(8)]
    lines = [[f"c{j}" for j in range(len(pools))], *rows, [], rows[0][:-1]]
    path = save("".join(separator.join(line) + "\n" for line in lines))
    options = {"ragged_rows": "pad", "missing_values": [-9] * (seed % 2), "types": {"c3": "text"}}
    assert read_both_ways(monkeypatch, path, **options) < len(pools) / 2


def test_another_column_may_show_a_thousands_mark(save, monkeypatch):
    path = save("a\tb\tc\n1.234\t2.345\t0,5\n")
    read_both_ways(monkeypatch, path)
    assert read_arrow(path).table["b"].to_pylist() == [2345]


def test_a_stray_word_is_named(save, monkeypatch):
    monkeypatch.setattr(wide, "FEWEST_COLUMNS", 1)
    rows = [[f"c{j}" for j in range(40)], *([f"{i}.5"] * 40 for i in range(9))]
    rows[7][30] = "oops"
    with pytest.raises(InputError, match="line 8: 'oops' in column 'c30'"):
        read_arrow(save("\n".join(map(",".join, rows))))
