"""Where shards are analysed: in this process, in several, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from typing import Protocol, TypeVar

from agenttrace.model.errors import AgentTraceError

Task = TypeVar("Task")
Output = TypeVar("Output")
_CONNECT_SECONDS = 10


class Executor(Protocol):
    def __call__(self, work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        """Yield each task's output, in any order."""


def in_process(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
    return map(work, tasks)


def in_processes(count: int) -> Executor:
    def execute(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        if min(count, len(tasks)) < 2:
            yield from in_process(work, tasks)
            return
        # Not forked: Arrow's threads do not survive it.
        pool = ProcessPoolExecutor(min(count, len(tasks)), get_context("spawn"))
        try:
            for future in as_completed(pool.submit(work, task) for task in tasks):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    return execute


def on_cluster(address: str) -> Executor:
    try:
        import distributed
    except ImportError as error:
        raise AgentTraceError("--scheduler needs the cluster extra: pip install distributed") from error

    def execute(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AgentTraceError(f"cannot reach the scheduler {address}: {error}") from error
        with client:
            # The scheduler runs a task again if its worker dies, even after the task has finished.
            for future in distributed.as_completed(client.map(work, tasks, pure=False), loop=client.loop):
                yield future.result()
                future.release()

    return execute
