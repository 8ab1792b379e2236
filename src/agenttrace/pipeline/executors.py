"""Where shards are analysed: in this process, in several, or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from typing import Protocol, TypeVar

from agenttrace.model.errors import AgentTraceError

WORTH_PROCESSES_BYTES = 8 * 2**20
"""Less than this is analysed in the time that a process takes to start."""
_CONNECT_SECONDS = 10
_KEPT = "What was finished is cached, so the same command carries on from there."

_log = logging.getLogger("agenttrace.pipeline")


class Sized(Protocol):
    @property
    def bytes(self) -> int: ...


Task = TypeVar("Task", bound=Sized)
Output = TypeVar("Output")


class Executor(Protocol):
    def __call__(self, work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        """Yield each task's output, in any order."""


def in_process(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
    return map(work, tasks)


def in_processes(count: int) -> Executor:
    def execute(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        if min(count, len(tasks)) < 2 or sum(task.bytes for task in tasks) < WORTH_PROCESSES_BYTES:
            yield from in_process(work, tasks)
            return
        # Not forked: Arrow's threads do not survive it.
        pool = ProcessPoolExecutor(min(count, len(tasks)), get_context("spawn"))
        try:
            for future in as_completed(pool.submit(work, task) for task in tasks):
                yield future.result()
        except BrokenExecutor as error:
            raise AgentTraceError(f"a worker process died, perhaps for lack of memory. {_KEPT}") from error
        finally:
            pool.shutdown(cancel_futures=True)

    return execute


def on_cluster(address: str) -> Executor:
    try:
        import distributed
    except ImportError as error:
        raise AgentTraceError("--scheduler needs the cluster extra: pip install distributed") from error
    # It logs pages of traceback for a lost scheduler, which is reported below in a sentence.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)

    def execute(work: Callable[[Task], Output], tasks: Sequence[Task]) -> Iterator[Output]:
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AgentTraceError(f"cannot reach the scheduler {address}: {error}") from error
        with client:
            if not client.nthreads():
                _log.warning("The scheduler %s has no workers yet. Waiting for one.", address)
            # The scheduler runs a task again if its worker dies, even after the task has finished.
            futures = client.map(work, tasks, pure=False)
            try:
                for future in distributed.as_completed(futures, loop=client.loop):
                    yield future.result()
                    future.release()
            except (distributed.KilledWorker, CancelledError) as error:
                raise AgentTraceError(f"the cluster gave up: {error}\n{_KEPT}") from error

    return execute
