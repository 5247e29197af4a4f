from fasttree.grow.rules import Rules
from fasttree.model.schema import Schema

class Splitter:
    def __init__(self, rules: Rules, schema: Schema, root_weight: float) -> None: ...
