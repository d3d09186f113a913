"""Calls as Dask tasks, and Dask's failures in plain words."""

from __future__ import annotations

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import dask
from dask.delayed import Delayed
from distributed import Client, KilledWorker, Security, default_client
from distributed.comm import CommClosedError, connect
from distributed.utils import silence_logging_cmgr

from regcheck import __version__
from regcheck.core.errors import RegcheckError
from regcheck.core.threads import cores, one_blas_thread

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60  # long enough for a cluster that starts its workers on demand
Task = Any  # a Delayed, which gives pickled bytes unless it is a partition of a frame


class Dispatcher:
    """Runs tasks on a client's cluster, or else on Dask's local scheduler."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        with _explaining():
            return max(1, sum(self._client.nthreads().values())) if self._client else cores()

    def result(self, task: Task) -> Any:
        return next(self.results([task]))

    def results(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """Starts them all, and gives their results in order."""
        with _explaining():
            yield from map(pickle.loads, self._remote(tasks) if self._client else self._local(tasks))

    def _local(self, tasks: Sequence[Task]) -> Any:
        with one_blas_thread:
            return dask.compute(*tasks)

    def _remote(self, tasks: Sequence[Task]) -> Iterator[bytes]:
        with warnings.catch_warnings():
            # Dask advises scattering a wide fit, but scattered data is lost with the worker that holds it.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.compute(list(tasks))
        yield from map(self._awaited, futures)

    def _awaited(self, future: Any) -> bytes:
        """Dask would wait for a worker forever."""
        staffed = time.monotonic()
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=1)
            if future.done() or self._client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKERLESS_SECONDS:
                raise RegcheckError(f"the Dask scheduler has had no workers for {WORKERLESS_SECONDS} seconds.")
        result: bytes = future.result()
        return result


@contextmanager
def dispatcher_for(address: str | None) -> Iterator[Dispatcher]:
    try:
        current = default_client()
    except ValueError:
        current = None
    # A persisted frame can be used only through the client that holds it.
    if address is None or (current and current.scheduler.address in (address, f"tcp://{address}")):
        yield Dispatcher(current)
        return
    try:
        with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread already runs an event loop
            thread.submit(asyncio.run, _greet(address)).result()
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        reason = f"no answer in {CONNECT_SECONDS} seconds" if isinstance(error, OSError) else str(error).rstrip(".")
        raise RegcheckError(f"cannot reach a Dask scheduler at {address}: {reason}.") from error
    try:
        yield Dispatcher(client)
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # or it logs a traceback if the scheduler has gone
            client.close()


async def _greet(address: str) -> None:
    """A client would wait forever on a port that takes the connection and says nothing."""
    async with asyncio.timeout(CONNECT_SECONDS):
        await (await connect(address, **Security().get_connection_args("client"))).close()


def call(function: Callable[..., Any], *arguments: Any) -> Task:
    """The task that calls `function`. An argument that is a task stands for its result."""
    inputs = [item if isinstance(item, Delayed) else _packed(item) for item in (function, *arguments)]
    return _run(*inputs)


def shared(value: Any) -> Task:
    """An argument of many tasks, to be sent once."""
    return dask.delayed(_packed(value), traverse=False)


def _packed(value: Any) -> bytes:
    try:
        packed: bytes = cloudpickle.dumps(value)
    except Exception as error:
        raise RegcheckError(f"a check or a reader cannot be sent to the Dask workers: {error}.") from error
    return packed


def _self_contained(version: str) -> Callable[..., bytes]:
    """Dask hangs on a task that it cannot unpickle. A nested function travels as code, so this one always arrives,
    even where regcheck is not installed, and what it cannot load is an ordinary failure.
    """

    def regcheck(*inputs: Any) -> bytes:
        try:
            from regcheck import __version__ as found

            if found != version:
                raise ImportError(f"they have regcheck {found}, not {version}")
            function, *arguments = [pickle.loads(item) if isinstance(item, bytes) else item for item in inputs]
        except Exception as error:
            raise ImportError(str(error)) from None
        result: bytes = cloudpickle.dumps(function(*arguments))
        return result

    return regcheck


_run = dask.delayed(_self_contained(__version__), name="regcheck", pure=False)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise RegcheckError(
            f"the Dask workers cannot load the work ({error}). Install the same regcheck and plugins on each."
        ) from error
    except KilledWorker as error:
        raise RegcheckError(
            "one part of the table killed every Dask worker that tried it. They may need more memory."
        ) from error
    except (CancelledError, CommClosedError, ConnectionError) as error:
        raise RegcheckError("the Dask scheduler went away, or cancelled the work.") from error
