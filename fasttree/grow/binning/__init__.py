"""The training data as the kernels read it: bins, targets and sets of rows."""
