"""Execution of sweep tasks on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from nedviewer.experiments.sweeps.worker import SubmitTask, SweepWorker
from nedviewer.stream.stream import Stories
from nedviewer.support.errors import InputError, OptionError, OptionRef

type NotifyCallback = Callable[[str], None]
_CONNECT_TIMEOUT_SECONDS = 10
_NO_GRAPH_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1TB"}


@contextmanager
def connect_to_cluster(stories: Stories, scheduler_address: str, notify: NotifyCallback) -> Iterator[SubmitTask]:
    """Yield a function that submits tasks on `stories` to the scheduler at `scheduler_address`.

    `notify` receives a message if the cluster has no workers.
    """
    try:
        import dask
        import distributed
    except ImportError as error:
        raise OptionError(t"{OptionRef('scheduler')} needs Dask: install nedviewer with its cluster extra") from error
    # Checked first, since a client that fails on these errors hangs in `close`.
    if scheduler_address.startswith(("tls:", "wss:")) and not distributed.Security().tls_ca_file:
        raise OptionError(
            t"{OptionRef('scheduler', scheduler_address)}: needs certificates, "
            t"under distributed.comm.tls in Dask's settings"
        )
    try:
        distributed.comm.get_address_host_port(scheduler_address)
    except ValueError as error:
        raise OptionError(
            t"{OptionRef('scheduler')} must be an address such as tcp://HOST:8786, not {scheduler_address!r}"
        ) from error
    try:
        client = distributed.Client(scheduler_address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise InputError(
            t"{OptionRef('scheduler', scheduler_address)}: no Dask scheduler answers there: {error}"
        ) from error
    # Dask would log a traceback for each attempt to reconnect.
    with distributed.utils.silence_logging_cmgr("critical"), client, dask.config.set(_NO_GRAPH_SIZE_WARNING):
        try:
            if not client.nthreads():
                notify(f"The cluster at {scheduler_address} has no workers yet. Waiting for one to join.")
            # The scheduler retains task arguments, whereas scattered data is lost when its worker dies.
            local_worker, remote_worker = SweepWorker(stories), client.submit(SweepWorker, stories, pure=False)
            yield lambda task, _: client.submit(
                SweepWorker.run_task, remote_worker, local_worker.embed_file_state(task), pure=False
            )
        except (CancelledError, distributed.client.ClosedClientError, OSError) as error:
            raise InputError(
                t"{OptionRef('scheduler', scheduler_address)}: the connection to the scheduler was lost; "
                t"run the sweep again to go on from here"
            ) from error
