"""Compiles jobs on a Dask cluster. A job carries its source and headers, so workers need neither.

Each worker works out the job's key from its own compiler and its own warpbuild, and compiles only
if that is the client's key. So whatever a worker returns is what the client would have made.
"""

from __future__ import annotations

import logging
import pickle
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...base.errors import BuildError, Problem, fail
from ...base.progress import progress
from ...vendors.compiler import Toolbox
from .job import Failure, Ingredients, Job, Output

__all__ = ["compile_on_cluster"]

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 60
_POLL_SECONDS = 0.1
_OR_LOCALLY = "or build without --scheduler."

_Keep = Callable[[str, Output | Failure], None]


def compile_on_cluster(address: str, jobs: Mapping[str, Job], keep: _Keep) -> list[Problem]:
    """Passes each outcome to `keep` as it comes, and returns a warning per refused worker."""
    try:
        import distributed
    except ImportError:
        remedy = "Install it with `pip install 'warpbuild[cluster]'`."
        raise fail("--scheduler needs Dask's distributed", remedy=remedy) from None
    # These log tracebacks, and Dask gives each a level of its own.
    for name in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        # Given an address that it cannot use, a client hangs as it closes.
        needs_tls = distributed.comm.resolve_address(address).startswith(("tls:", "wss:"))
        if needs_tls and not distributed.Security().get_connection_args("client")["ssl_context"]:
            raise ValueError("Dask's configuration has no TLS certificates")
        client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        remedy = f"Give the address that `dask scheduler` prints, {_OR_LOCALLY}"
        raise fail(f"cannot reach the scheduler at {address}: {error}", remedy=remedy) from None
    try:
        return _Dispatcher(client, jobs, keep).run()
    except BuildError:
        raise
    except Exception as error:  # Dask raises whatever a scheduler or a worker did
        remedy = f"Check that it runs and has this version of warpbuild, {_OR_LOCALLY}"
        cause = f"the cluster at {address} failed: {type(error).__name__}: {error}"
        raise fail(cause, remedy=remedy) from None
    finally:
        with suppress(Exception):
            client.close(timeout=1)


class _Dispatcher:
    def __init__(self, client: Any, jobs: Mapping[str, Job], keep: _Keep) -> None:
        self._client = client
        self._jobs = jobs
        self._keep = keep
        self._unsent = list(jobs)
        self._sent: dict[Any, tuple[str, set[str]]] = {}  # a future's key, and where it may run
        self._refused: dict[str, str] = {}  # why, by the worker's address

    def run(self) -> list[Problem]:
        with progress("Compiling on the cluster", len(self._jobs)) as advance:
            while self._unsent or self._sent:
                self._send(self._wait_for_workers())
                time.sleep(_POLL_SECONDS)
                for future in [future for future in self._sent if future.done()]:
                    if self._receive(future):
                        advance()
        return self._refusals("warning")

    def _wait_for_workers(self) -> set[str]:
        deadline = time.monotonic() + _WAIT_FOR_WORKER_SECONDS
        while not (workers := set(self._client.nthreads())):
            if time.monotonic() > deadline:
                cause = f"the cluster has had no worker for {_WAIT_FOR_WORKER_SECONDS} s"
                raise fail(cause, remedy=f"Start one with `dask worker ADDRESS`, {_OR_LOCALLY}")
            time.sleep(_POLL_SECONDS)
        if workers <= self._refused.keys():
            raise BuildError(self._refusals("error"))
        return workers - self._refused.keys()

    def _send(self, accepted: set[str]) -> None:
        # Dask moves a dead worker's tasks, but never outside the workers that they were given.
        for future, (key, allowed) in list(self._sent.items()):
            if allowed and allowed.isdisjoint(accepted):
                future.cancel()
                del self._sent[future]
                self._unsent.append(key)
        allowed = accepted if self._refused else set()
        for key in self._unsent:
            # As bytes, or Dask would walk through the job in search of tasks.
            payload = pickle.dumps((self._jobs[key], self._jobs[key].ingredients()))
            future = self._client.submit(_work, payload, pure=False, workers=list(allowed) or None)
            self._sent[future] = key, allowed
        self._unsent.clear()

    def _receive(self, future: Any) -> bool:
        import distributed

        key, _ = self._sent.pop(future)
        try:
            worker, outcome = future.result(timeout=_CONNECT_SECONDS)
        except distributed.TimeoutError:  # its worker died with the result
            self._unsent.append(key)
            return False
        except distributed.KilledWorker:
            cause = f"{self._jobs[key].compiler.purpose}: each worker that tried it died"
            raise fail(cause, remedy="Give the workers more memory, or fewer threads.") from None
        if isinstance(outcome, str):
            self._refused.setdefault(worker, outcome)
            self._unsent.append(key)
            return False
        self._keep(key, outcome)
        return True

    def _refusals(self, severity: str) -> list[Problem]:
        remedy = "Install the same versions there as here."
        return [
            Problem(f"refused the worker {worker}: {why}", remedy=remedy, severity=severity)
            for worker, why in sorted(self._refused.items())
        ]


def _work(payload: bytes) -> tuple[str, Output | Failure | str]:
    """Runs on a worker. Returns its address, and the outcome or why it must be refused."""
    import distributed

    address = distributed.get_worker().address
    try:
        job, wanted = pickle.loads(payload)
        job.compiler.toolbox = Toolbox(job.compiler.toolbox.machine)  # not the client's tools
        return address, _difference(job.ingredients(), wanted) or job.run()
    except BuildError as error:
        return address, error.problems[0].cause
    except (AttributeError, ImportError, TypeError) as error:
        return address, f"it has another version of warpbuild ({error})"


def _difference(own: Ingredients, wanted: Ingredients) -> str:
    if own.compiler != wanted.compiler:
        return f"its compiler is {' '.join(own.compiler)}, and not {' '.join(wanted.compiler)}"
    return "" if own == wanted else "it has another version of warpbuild"
