"""The errors that callers are expected to handle."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input was refused. Each problem is one sentence: the file, the cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class TrainingError(RuntimeError):
    """Training went wrong in a way that the settings can cure."""


def no_orientation(origin: str) -> InputError:
    return InputError(
        f"{origin} has no orientation in its header, so left cannot be told from right: "
        "convert it again from the original DICOM."
    )


class Problems:
    """Gathers refusals, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def add(self, problem: str) -> None:
        self._found.append(problem)

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.extend(error.problems)

    def refuse_if_any(self) -> None:
        if self._found:
            raise InputError(*dict.fromkeys(self._found))
