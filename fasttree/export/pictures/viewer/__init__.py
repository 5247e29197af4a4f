"""The HTML viewer's page, style sheet and scripts, which `html.py` joins into one file."""

from importlib.resources import files

# The scripts share one scope, and run in this order.
SCRIPTS = ("tree.js", "layout.js", "view.js", "draw.js", "panel.js", "search.js", "controls.js")


def resource(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
