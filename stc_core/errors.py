"""The one exception that users are meant to see."""


class StcError(Exception):
    """A mistake that the user can mend. The message is one line: the place, the cause, the cure."""


class OutsideError(StcError):
    """A service that stc depends on has failed, so the same request may succeed later."""
