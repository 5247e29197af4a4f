"""Warnings that point at the user's own line of code."""

import os
import sys
import warnings

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def warn_caller(message: str) -> None:
    """Warns from the nearest caller outside this package, however deep the call has gone."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
