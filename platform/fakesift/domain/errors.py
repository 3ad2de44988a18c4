"""Errors whose message is meant for the user: it names the cause and, where there is one, the fix."""


class FakesiftError(Exception):
    """The base of every error that fakesift raises on purpose."""


class MediaError(FakesiftError):
    """One file cannot be read. A scan puts it in that file's report and goes on."""


class BundleError(FakesiftError):
    """A model bundle is missing, damaged or made for other extractors."""


class WeightsError(FakesiftError):
    """A backbone's weights cannot be had, or are not the ones that the bundle was trained on."""


class LabelsError(FakesiftError):
    """The labelled files cannot be used as given."""


class StoreError(FakesiftError):
    """The database or the media store cannot be used, perhaps only for now."""


class StoreFullError(StoreError):
    """A disk is full."""


class NotFoundError(FakesiftError):
    """Nothing that the caller may see has this id or name."""


class ConflictError(FakesiftError):
    """What is stored forbids the change."""


class OverloadError(FakesiftError):
    """The work is refused for now."""

    def __init__(self, message: str, retry_after_s: int) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class ClusterError(FakesiftError):
    """Ray or the worker processes cannot be started or reached, or lost the work."""
