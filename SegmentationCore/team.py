"""The processes that torchrun started for one command. Needs no torch while there is just one."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from SegmentationCore.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# One process may have hours of cases left. Torchrun ends them all if one dies.
_PATIENCE = timedelta(days=7)


@dataclass
class Team:
    """Every process must make the same calls in the same order. Rank 0 leads, and alone reports."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def join(self) -> None:
        """Only the command line does, so that a user's own distributed program is left alone."""
        if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
            return
        from torch import distributed

        distributed.init_process_group("gloo", timeout=_PATIENCE)
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.local_rank = int(os.environ["LOCAL_RANK"])

    def disband(self) -> None:
        """The leader goes on alone, and the other processes end."""
        if self.size > 1:
            from torch import distributed

            distributed.barrier()
            distributed.destroy_process_group()
            if not self.leads:
                sys.exit()
            self.size = 1

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def gather(self, own: Item) -> list[Item]:
        """Every process's, by rank."""
        if self.size == 1:
            return [own]
        from torch import distributed

        gathered: list[Any] = [None] * self.size
        distributed.all_gather_object(gathered, own)
        return gathered

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Each item is worked on by one process, and its result is given to all, in order."""
        for start in range(0, len(items), self.size):
            own = [work(item) for item in self.share(items[start : start + self.size])]
            for results in self.gather(own):
                yield from results

    def check_same(self, facts: object) -> None:
        if any(each != facts for each in self.gather(facts)):
            raise InputError(
                "The processes see different files or settings: give each the same command, "
                "with inputs and output on a disk that all share."
            )


TEAM = Team()
