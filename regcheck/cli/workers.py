"""Run the jobs. A large table fills the cores by itself; many small ones are spread over processes."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from regcheck.cli.console import Progress, explained
from regcheck.cli.jobs import STDIN, Job
from regcheck.core import scratch
from regcheck.core.threads import MOST_THREADS, cores
from regcheck.reporters import Failure
from regcheck.reporters.report import TableReport
from regcheck.run import lint_table

SMALL_BYTES = 1_000_000
JOBS_PER_PROCESS = 4  # fewer do not repay starting one


def run_jobs(jobs: Sequence[Job], *, evidence: bool) -> list[TableReport | Failure]:
    """One result for each job, in their order."""
    small = [index for index, job in enumerate(jobs) if _is_small(job)]
    processes = min(cores(), MOST_THREADS, len(small) // JOBS_PER_PROCESS)
    results: dict[int, TableReport | Failure] = {}
    with Progress() as progress:
        # First, because forking is safe only until a large table starts threads.
        if processes > 1 and sys.platform == "linux" and threading.active_count() == 1:
            for position, result in enumerate(_forked([jobs[index] for index in small], evidence, processes)):
                results[small[position]] = result
                progress.update(f"{len(results):,} of {len(jobs):,} tables")
        for index, job in enumerate(jobs):
            if index not in results:
                label = job.path if len(jobs) == 1 else f"{job.path} ({len(results) + 1:,} of {len(jobs):,})"
                results[index] = _attempt(job, evidence, partial(progress.rows, label))
    return [results[index] for index in range(len(jobs))]


def _attempt(job: Job, evidence: bool, progress: Callable[[int, int], None] | None = None) -> TableReport | Failure:
    if job.refusal:
        return Failure(job.path, job.refusal)
    try:
        report = lint_table(
            job.source, job.options, path=job.path, evidence=evidence, progress=progress, accepted=job.accepted
        )
        if evidence:
            return report
        # Many tables would fill the memory, and a plugin's pictures need not pickle.
        return replace(report, evidence=None, findings=[replace(found, pictures=None) for found in report.findings])
    except (Exception, SystemExit) as error:
        return Failure(job.path, explained(error))


def _is_small(job: Job) -> bool:
    return job.options.scheduler is None and all(
        path != STDIN and os.path.isfile(path) and os.path.getsize(path) <= SMALL_BYTES for path in job.inputs
    )


def _forked(jobs: Sequence[Job], evidence: bool, processes: int) -> Iterator[TableReport | Failure]:
    """Ends early if the processes cannot start or one dies. The caller runs what is left."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    runs = [jobs[start : start + JOBS_PER_PROCESS] for start in range(0, len(jobs), JOBS_PER_PROCESS)]
    try:
        with ProcessPoolExecutor(processes, get_context("fork"), _start_worker) as pool:
            try:
                # Not pool.map: on Ctrl-C it cancels its futures while the broken pool fails them, with a traceback.
                for future in [pool.submit(_attempt_all, run, evidence) for run in runs]:
                    yield from future.result()
            except KeyboardInterrupt:
                for worker in active_children():
                    worker.terminate()
                raise
    except (BrokenProcessPool, OSError, NotImplementedError):
        return


def _attempt_all(jobs: Sequence[Job], evidence: bool) -> list[TableReport | Failure]:
    return [_attempt(job, evidence) for job in jobs]


def _start_worker() -> None:
    """A worker ends without a word on Ctrl-C, and never outlives the command."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            scratch.remove_all()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
