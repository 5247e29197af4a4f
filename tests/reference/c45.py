from fasttree.reference.c45 import *  # noqa: F403
