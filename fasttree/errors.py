"""The errors that a user can put right."""


class InputError(ValueError):
    """Data, a parameter or a model file is unusable. The message names the cause and remedy."""
