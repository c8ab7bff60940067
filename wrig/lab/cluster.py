"""Doing runs on a Dask cluster. Results come back to the client, so no folder is shared."""

import logging
import os
import queue
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from formalisms.core.errors import OptionError, WrigError
from wrig.lab.runs import Run, Training, Truth
from wrig.lab.store import Record
from wrig.lab.work import perform

try:
    import dask
    from distributed import Client, Future, KilledWorker, LocalCluster
    from distributed.comm.addressing import get_address_host_port
    from distributed.utils import silence_logging_cmgr
except ModuleNotFoundError:
    raise WrigError("experiments need Dask; install wrig with its `lab` extra") from None

_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    # Dask has glibc return memory at once, so that each tensor's pages would be mapped afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 30,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
}
_PRELOAD = """
import atexit, gc, signal

# Ctrl-C reaches the workers too. They leave it to the client, which closes them.
signal.signal(signal.SIGINT, signal.SIG_IGN)
# Importing torch makes many objects and no garbage, and nothing needs collecting at exit.
gc.set_threshold(200_000, 50, 100)
atexit.register(gc.freeze)
"""
_POLL_SECONDS = 1.0
_log = logging.getLogger("wrig")


@contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Client]:
    """Yield a client of a scheduler, or of new worker processes that listen on loopback alone."""
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        # Each run carries its grammar, which may be large.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}))
        if scheduler is None:
            try:
                cluster = _local_cluster(stack, workers)
            except RuntimeError as error:
                hint = 'a script must call `experiment` under `if __name__ == "__main__":`'
                raise WrigError(f"the local workers did not start; {hint}") from error
            yield stack.enter_context(Client(cluster, set_as_default=False))
            return
        try:
            get_address_host_port(scheduler, strict=False)
        except (ValueError, KeyError, NotImplementedError):
            raise OptionError(f"`{scheduler}` is no scheduler's address; write tcp://HOST:PORT") from None
        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise WrigError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        yield stack.enter_context(client)


def _local_cluster(stack: ExitStack, workers: int) -> LocalCluster:
    # Dask passes settings to its workers by changing this process's environment.
    environment = dict(os.environ)
    stack.callback(os.environ.update, environment)
    stack.callback(lambda: [os.environ.pop(name) for name in os.environ.keys() - environment.keys()])
    stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
    # Without a host, Dask looks for its address by the route to an outside one.
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        memory_limit=0,
        preload=[_PRELOAD],
        silence_logs=logging.CRITICAL,
    )
    return stack.enter_context(cluster)


def outcomes(
    client: Client, runs: Sequence[Run], grammars: Mapping[str, bytes]
) -> Iterator[tuple[Run, Record]]:
    """Yield each run with its result or its `error`, as soon as it ends.

    No more runs are out than there are threads. Dask blames a worker's death on all that it was given, so a
    run that crashes workers would otherwise take the runs queued behind it along.
    """
    waiting, out = deque(runs), dict[Future, Run]()
    ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
    told = False
    try:
        while waiting or out:
            threads = sum(client.nthreads().values())
            if not threads and not told and client.cluster is None:
                _log.info("waiting for a worker to join the scheduler")
            told = not threads
            while waiting and len(out) < max(1, threads):
                run = waiting.popleft()
                grammar = grammars[run.sample.grammar] if isinstance(run, Training | Truth) else b""
                future = client.submit(perform, run, run.key, grammar, pure=False)
                out[future] = run
                future.add_done_callback(ended.put)
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            yield out.pop(future), _outcome(future)
    except (OSError, CancelledError, RuntimeError) as error:
        raise WrigError("lost the scheduler; the finished runs are kept, so run this again") from error


def _outcome(future: Future) -> Record:
    try:
        result: dict[str, Any] = future.result()
    except KilledWorker:
        return {"error": "each worker that was given this run died; it may need more memory"}
    except (OSError, CancelledError):
        raise
    except Exception as error:
        return {"error": f"the worker could not start this run: {type(error).__name__}: {error}"}
    return result
