"""The errors that callers are expected to handle."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input was refused. Each problem is one sentence: the file, the cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Skipped(InputError):
    """A sound file of a kind that is not segmented. It is listed, and the others go on."""


class TrainingError(RuntimeError):
    """Training went wrong in a way that the settings can cure."""


def damaged(path: object) -> InputError:
    return InputError(
        f"{path} is cut short, damaged or not what its name says: copy or export it again."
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
