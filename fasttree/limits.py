"""The largest inputs that training accepts. `fasttree.encode` refuses what lies beyond."""

MAX_ROWS = 2**31 - 1  # The kernels number rows in 32 bits.
MAX_CATEGORIES = 1_000_000  # in one column
MAX_CLASSES = 30_000  # Every node stores a weight for each.
# Sums of weights times squared targets must stay well inside float64.
MAX_TARGET = 1e100
LARGEST_WEIGHT_RANGE = (1e-30, 1e30)
MAX_CLASSES_WITH_COSTS = 2000  # The model stores a cost for each pair of classes.
MAX_COST = 1e30
