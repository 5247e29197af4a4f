"""Each consumer takes a tree and a frame, and gives predictions and probabilities (or None)."""

import json
from datetime import time

import numpy as np
import pandas as pd

DIALECTS = ("sqlite", "duckdb", "postgresql", "mysql")
SQL_TYPES = {
    "floating": ("REAL", "DOUBLE", "FLOAT8", "DOUBLE"),
    "float32": ("REAL", "FLOAT", "REAL", "FLOAT"),
    "integer": ("INTEGER", "BIGINT", "BIGINT", "BIGINT"),
    "boolean": ("BOOLEAN",) * 4,
    "string": ("TEXT",) * 4,
    "datetime64": ("TEXT", "TIMESTAMP", "TIMESTAMP", "DATETIME(6)"),
    "zoned": ("TEXT", "TIMESTAMPTZ", "TIMESTAMPTZ", "DATETIME(6)"),
    "date": ("TEXT", "DATE", "DATE", "DATE"),
    "time": ("TEXT", "TIME", "TIME", "TIME(6)"),
    "timedelta64": ("INTEGER", "INTERVAL", "INTERVAL", "TIME(6)"),
}


def kind_of(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.api.types.infer_dtype(column.cat.categories)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return "zoned"
    return "float32" if column.dtype == np.float32 else pd.api.types.infer_dtype(column)


def cells_of(column):
    """Plain Python values, with None for a missing one."""
    cells = [None if pd.isna(cell) else cell for cell in column.astype(object)]
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]


class Database:
    def __init__(self, dialect, cursor):
        self.dialect, self.cursor = dialect, cursor

    def __call__(self, tree, frame):
        self.load(frame)
        classes = [] if tree.classes is None else np.asarray(tree.classes).tolist()
        shares = [self.select(tree.to_sql(self.dialect, probability_of=c)) for c in classes]
        return self.select(tree.to_sql(self.dialect)), np.transpose(shares) if classes else None

    def load(self, frame):
        mark = "`" if self.dialect == "mysql" else '"'
        columns = [
            f"{mark}{name.replace(mark, 2 * mark)}{mark} "
            + SQL_TYPES[kind_of(frame[name])][DIALECTS.index(self.dialect)]
            for name in frame
        ]
        self.cursor.execute("DROP TABLE IF EXISTS cases")
        self.cursor.execute(f"CREATE TABLE cases (place INTEGER, {', '.join(columns)})")
        cells = [[self.stored(cell) for cell in cells_of(frame[name])] for name in frame]
        if self.dialect == "duckdb":  # which is slow to insert row by row
            lists = ", ".join(["unnest(?)"] * (len(cells) + 1))
            self.cursor.execute(f"INSERT INTO cases SELECT {lists}", [range_of(frame), *cells])
            return
        slots = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * (len(cells) + 1))
        rows = list(zip(range_of(frame), *cells, strict=True))
        self.cursor.executemany(f"INSERT INTO cases VALUES ({slots})", rows)

    def stored(self, cell):
        if self.dialect == "sqlite" and hasattr(cell, "isoformat"):
            return cell.isoformat()
        if isinstance(cell, pd.Timestamp):
            naive_utc = self.dialect == "mysql" and cell.tz is not None
            return (cell.tz_convert(None) if naive_utc else cell).to_pydatetime()
        if self.dialect == "mysql" and isinstance(cell, pd.Timedelta):
            hours, rest = divmod(abs(cell), pd.Timedelta(hours=1))
            return f"{'-' * (cell.days < 0)}{hours}:{pd.Timestamp(0) + rest:%M:%S.%f}"
        return cell.to_pytimedelta() if isinstance(cell, pd.Timedelta) else cell

    def select(self, expression):
        self.cursor.execute(f"SELECT {expression} FROM cases ORDER BY place")
        return [row[0] for row in self.cursor.fetchall()]


def range_of(frame):
    return list(range(len(frame)))


def python_function(tree):
    namespace = {}
    exec(tree.to_python(), namespace)
    return namespace["predict"]


def run_python(tree, frame):
    return list(map(python_function(tree), frame.to_dict("records"))), None


def as_doubles(column):
    """What ONNX and PMML take for all but text: times are microseconds."""
    kind = kind_of(column)
    if kind == "time":
        column = pd.to_timedelta(column.map(time.isoformat, na_action="ignore"))
    elif kind in ("date", "datetime64", "zoned"):
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("us")
    if column.dtype.kind == "m":
        return np.where(column.isna(), np.nan, column.to_numpy("m8[us]").astype(np.int64))
    return np.array(cells_of(column), float)


def onnx_inputs(model, frame):
    import onnx

    return {
        given.name: as_doubles(frame[given.name])
        if given.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE
        else np.array([cell or "" for cell in cells_of(frame[given.name])], object)
        for given in model.graph.input
    }


def run_onnx(tree, frame):
    import onnx
    import onnxruntime

    model = tree.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    predictions, *shares = session.run(None, onnx_inputs(model, frame))
    return predictions, shares[0] if shares else None


def run_onnx_reference(tree, frame):
    from onnx.reference import ReferenceEvaluator

    model = tree.to_onnx()
    predictions, *shares = ReferenceEvaluator(model).run(None, onnx_inputs(model, frame))
    return predictions, shares[0] if shares else None


def pmml_rows(frame):
    columns = [
        cells_of(
            column if kind_of(column) in ("string", "boolean") else pd.Series(as_doubles(column))
        )
        for _, column in frame.items()
    ]
    return list(zip(*columns, strict=True))


def run_pmml(tree, frame):
    from pypmml import Model

    model = Model.fromString(tree.to_pmml())
    # One call with JSON, because each call to Java is slow. JSON has no infinity.
    rows = [[INFINITIES.get(cell, cell) for cell in row] for row in pmml_rows(frame)]
    answer = json.loads(model.predict(json.dumps({"columns": list(frame), "data": rows})))
    predictions, *shares = zip(*answer["data"], strict=True)
    return predictions, np.transpose(shares) if shares else None


def run_jpmml(backend, tree, frame):
    from jpmml_evaluator import make_evaluator

    evaluator = make_evaluator(tree.to_pmml().encode(), backend).verify()
    rows = pd.DataFrame(pmml_rows(frame), columns=frame.columns, dtype=object)
    results, errors = evaluator.evaluateAll(rows, error_col=None, parallelism=1)
    assert errors is None, errors.dropna().iloc[0]
    (target,) = evaluator.getTargetFields()
    # Each segment of a fractional tree declares the same outputs.
    names = dict.fromkeys(field.getName() for field in evaluator.getOutputFields())
    predictions, *shares = (results[name] for name in names)
    assert results[target.getName()].tolist() == predictions.tolist()
    return predictions.tolist(), np.transpose(shares) if shares else None


INFINITIES = {np.inf: "Infinity", -np.inf: "-Infinity"}
