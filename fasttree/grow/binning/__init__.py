"""The table as the kernels hold it: each cell's bin, and sets of rows."""
