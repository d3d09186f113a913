"""Which executor serves a table. Dask is imported only when it is asked for."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.executors import Executor, Progress
from regcheck.executors.local import Threads
from regcheck.readers import Table, open_table
from regcheck.readers.formats import data_format
from regcheck.readers.places import place_at


@contextmanager
def executor_for(source: Any, options: Options, progress: Progress | None) -> Iterator[Executor]:
    frames = sys.modules.get("dask.dataframe")
    is_dask_frame = frames is not None and isinstance(source, frames.DataFrame)
    if options.scheduler is None and not is_dask_frame:
        with closing(Threads(open_table(source, options), progress)) as threads:
            yield threads
        return
    try:
        from regcheck.executors.cluster import Cluster, split_on_a_worker
        from regcheck.executors.dispatch import dispatcher_for
        from regcheck.executors.partitions import FrameTable
    except ImportError as error:
        raise RegcheckError(
            f"running on Dask needs the dask extra ({error}). In regcheck's checkout: pip install '.[dask]'"
        ) from error
    table = None if is_dask_frame else _divisible(source, options)
    with dispatcher_for(options.scheduler) as dispatcher:
        if table is None:
            frame = FrameTable(source, options, dispatcher)
            yield Cluster(dispatcher, frame, frame.partitions(), progress)
        else:
            yield Cluster(dispatcher, *split_on_a_worker(dispatcher, table), progress)


def _divisible(source: Any, options: Options) -> Table:
    """Parquet may be small enough to make one part. Any other format must show that it has more."""
    table = open_table(source, options)
    place = place_at(os.fspath(source)) if isinstance(source, str | os.PathLike) else None
    is_parquet = place is not None and (data_format(place.name) == "parquet" or place.is_folder())
    if str(place) == "-" or (not is_parquet and len(table.parts()) < 2):
        raise RegcheckError(
            "a cluster cannot split this table. Give a Parquet file or folder or a Dask DataFrame, "
            "or leave out --scheduler."
        )
    return table
