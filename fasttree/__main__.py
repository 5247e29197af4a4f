"""`python -m fasttree` is the command line."""

import sys

from fasttree.cli import main

if __name__ == "__main__":
    sys.exit(main())
