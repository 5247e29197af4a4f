"""What the benchmark measured. Each run is merged into one file, so it can go part by part."""

import json
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

OURS = "fasttree"
FASTEST = "fastest peer"  # as a target: whichever other contender took the least time
RUN = uuid.uuid4().hex


@dataclass
class Timing:
    section: str
    work: str
    who: str
    seconds: float
    peak_mb: float | None  # above what the process held before
    targets: dict[str, float]
    facts: dict[str, Any] = field(default_factory=dict)
    run: str = RUN


@dataclass
class Figure:
    section: str
    name: str
    value: float
    at_least: float | None
    at_most: float | None


class Results:
    def __init__(self) -> None:
        self.timings: dict[tuple[str, str], Timing] = {}
        self.figures: dict[str, Figure] = {}
        self.tables: dict[str, list[dict[str, Any]]] = {}

    def add(self, item: Timing | Figure) -> None:
        if isinstance(item, Timing):
            self.timings[item.work, item.who] = item
        else:
            self.figures[item.name] = item

    def update(self, other: "Results") -> None:
        self.timings |= other.timings
        self.figures |= other.figures
        self.tables |= other.tables

    def works(self) -> dict[str, dict[str, Timing]]:
        by_work: dict[str, dict[str, Timing]] = {}
        for (work, who), timing in self.timings.items():
            by_work.setdefault(work, {})[who] = timing
        return by_work

    @classmethod
    def load(cls, path: Path) -> "Results":
        results = cls()
        if path.exists():
            stored = json.loads(path.read_text())
            for fields in stored["timings"]:
                results.add(Timing(**fields))
            for fields in stored["figures"]:
                results.add(Figure(**fields))
            results.tables = stored["tables"]
        return results

    def merge_into(self, path: Path) -> "Results":
        merged = Results.load(path)
        merged.update(self)
        stored = {
            "timings": [asdict(timing) for timing in merged.timings.values()],
            "figures": [asdict(figure) for figure in merged.figures.values()],
            "tables": merged.tables,
        }
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(stored, indent=1, default=lambda number: number.item()))
        return merged


def results_path(quick: bool) -> Path:
    return Path(__file__).parent / "data" / ("quick.json" if quick else "full.json")
