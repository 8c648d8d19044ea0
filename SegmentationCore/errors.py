"""The errors that callers are expected to handle."""

from collections.abc import Iterator
from contextlib import contextmanager

FAILED, REFUSED, SOME_CASES_FAILED = 1, 2, 3
NO_MEMORY = "needs more memory than is free: close other programs, or crop it"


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


@contextmanager
def as_refusal(origin: str) -> Iterator[None]:
    """What goes wrong with one scan, and need not with the next."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Torch's allocators and ITK have no errors of their own.
        if isinstance(error, MemoryError) or "memory" in str(error):
            cause = NO_MEMORY
        elif "SimpleITK" in str(error):
            cause = "could not be registered or corrected: leave out --template and bias_correction"
        else:
            raise
        raise InputError(f"{origin} {cause}.") from error


def exit_status(error: Exception) -> int:
    return REFUSED if isinstance(error, InputError) else FAILED


class Problems:
    """Gathers refusals, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self._cases: dict[str, str | None] = {}

    def add(self, problem: str, case: str | None = None) -> None:
        self._cases[problem] = case

    @contextmanager
    def gather(self, case: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._cases |= dict.fromkeys(error.problems, case)

    def of(self, case: str | None) -> tuple[str, ...]:
        """None gives those that belong to no one case."""
        return tuple(problem for problem, own in self._cases.items() if own == case)

    def refuse_if_any(self) -> None:
        if self._cases:
            raise InputError(*self._cases)
