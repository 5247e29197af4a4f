from fasttree.reference.impurity import *  # noqa: F403
