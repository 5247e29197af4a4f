"""The reference's former name, until the tests import `fasttree.reference`."""

import tests.reference.c45  # noqa: F401
from fasttree.reference import *  # noqa: F403
from fasttree.reference import c45  # noqa: F401
