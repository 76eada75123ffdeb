class Unsupported(Exception):
    """The code needs something that the interpreter lacks."""


class Fault(Exception):
    """The code did something wrong."""
