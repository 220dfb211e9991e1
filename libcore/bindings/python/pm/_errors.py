"""The exceptions that pm raises."""


class Error(Exception):
    """`message` names the object and the cause. `remedy` says what to do, and is empty if nothing helps."""

    __module__ = "pm"

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message}\n  {self.remedy}" if self.remedy else self.message


class UsageError(Error, ValueError):
    """The request itself is wrong, such as an unknown name."""

    __module__ = "pm"
