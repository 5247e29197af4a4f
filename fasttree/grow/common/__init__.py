"""Tools that all the kernels use: scratch memory, cancellation and sorting."""
