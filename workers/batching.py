"""Let concurrent callers share one trip to the store."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs `work` on everything submitted while its previous run was under way.

    An idle caller waits for nobody, and under load one round trip and one fsync serve many.
    """

    def __init__(self, work: Callable[[list[Item]], Awaitable[list[Result]]]) -> None:
        self._work = work
        self._waiting: list[tuple[Sequence[Item], asyncio.Future[list[Result]]]] = []
        self._runner: asyncio.Task[None] | None = None

    def submit(self, items: Sequence[Item]) -> asyncio.Future[list[Result]]:
        """A result for each item, in order."""
        answer: asyncio.Future[list[Result]] = asyncio.get_running_loop().create_future()
        self._waiting.append((items, answer))
        if self._runner is None:
            self._runner = asyncio.create_task(self._run())
        return answer

    async def _run(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = iter(await self._work([item for items, _ in batch for item in items]))
            except Exception as error:
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
                continue
            for items, answer in batch:
                own = [next(results) for _ in items]
                if not answer.done():
                    answer.set_result(own)
        self._runner = None
