"""The table as the kernels hold it: each cell's bucket, and sets of rows."""
