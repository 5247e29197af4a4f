"""The manual's examples run, and its links lead somewhere."""

import re
import shutil

import pytest

from tests.support.datasets import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A Python block, and the block marked `output` that may come straight after it.
EXAMPLE = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```output\n(.*?)^```$)?", re.MULTILINE | re.DOTALL
)


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@named([page for page in PAGES if "```python" in page.read_text("utf-8")])
def test_examples_run_in_order_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        code, shown = example.groups()
        padding = "\n" * text.count("\n", 0, example.start(1))  # so that errors name the line
        exec(compile(padding + code, page, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown is not None:
            assert printed.split() == shown.split()


@named(PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
