from fasttree.grow.rules import Rules
from fasttree.model.schema import Schema

class Search:
    def __init__(self, rules: Rules, schema: Schema, root_weight: float) -> None: ...
