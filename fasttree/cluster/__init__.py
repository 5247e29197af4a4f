"""Training and prediction on Dask. Only `place.py` can be imported without it."""
