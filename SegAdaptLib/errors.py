"""How work in Slicer can end, beside the core's errors."""


class JobFailed(RuntimeError):
    """The message gives the cause and the remedy."""


class JobCancelled(RuntimeError):
    pass
