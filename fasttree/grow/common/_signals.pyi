class Signals:
    cancelled: bool
    n_idle: int
