"""Run several chains until they agree, their time is up, or the user presses Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from preflearn.deadline import Deadline
from preflearn.errors import plain_interrupts
from preflearn.inference.checkpoints import Checkpoints
from preflearn.inference.dispatch import Dispatcher
from preflearn.inference.executors import WorkersLost
from preflearn.inference.progress import ProgressBar
from preflearn.inference.run import Run
from preflearn.inference.sampler import Sampler, Target
from preflearn.limits import check_memory

_CHECKPOINT = "This fit was saved while it was still sampling"
# The share of the progress bar that the first round fills.
_FIRST_ROUND = 0.1


def run_chains(
    target: Target,
    run: Run,
    *,
    head_start: Callable[[Run], None] | None = None,
    as_fit: Callable[[Run], Any] | None = None,
    pool: Executor | None = None,
) -> Run:
    """The run, advanced and checked. Its `max_seconds` includes the sampler's set-up.

    Args:
        head_start: Changes a new run before it begins, to reuse the work of an earlier fit.
        as_fit: Makes what a checkpoint saves. Without it there are no checkpoints.
        pool: Threads that runs side by side share.
    """
    with Deadline(run.settings.max_seconds).applied() as deadline:
        sampler = target.sampler
        _check_memory(sampler, run)
        if deadline.overrun:
            return _stopped_in_set_up(target, sampler, run, deadline)
        run = run.for_sampler(sampler)
        if head_start is not None:
            started = run.continued(run.settings)
            head_start(started)
            run = run if deadline.overrun else started
        # Draws that were taken over may be enough, and the chains then need no warm-up.
        has_draws = head_start is not None and min(map(len, run.chains)) >= run.length
        is_done = has_draws and run.check(target, sampler).converged
        if not (is_done or _converge(target, sampler, run, deadline, as_fit, pool)):
            run.stop(target, sampler, deadline.reason)
    run.earlier_draws = None
    return run


def _check_memory(sampler: Sampler[Any], run: Run) -> None:
    # A slice works on a copy of the state, and a check on a copy of the draws.
    each = 2 * sampler.state_bytes + 2 * run.settings.most_length * sampler.draw_bytes
    advice = "Fewer chains or a lower min_ess need less."
    check_memory("This fit", run.settings.chains * each, advice)


def _stopped_in_set_up(target: Target, hurried: Sampler[Any], run: Run, deadline: Deadline) -> Run:
    """The run with its chains untouched, since a sampler made in a hurry may not suit them."""
    shown = run.continued(run.settings)
    shown.chains = [replace(chain, state=None) for chain in run.chains]
    shown.stop(target, hurried, deadline.reason)
    return replace(shown, chains=run.chains, earlier_draws=None)


def _converge(
    target: Target,
    sampler: Sampler[Any],
    run: Run,
    deadline: Deadline,
    as_fit: Callable[[Run], Any] | None,
    pool: Executor | None,
) -> bool:
    """Do rounds until one passes its check. False if they were stopped; `deadline` says why."""
    checkpoints = Checkpoints()

    def run_so_far() -> Run:
        so_far = replace(run, chains=[replace(chain) for chain in run.chains])
        so_far.stop(target, sampler, _CHECKPOINT)
        return so_far

    def on_progress() -> None:
        _show(bar, run)
        if as_fit is not None and not deadline.passed:
            checkpoints.save_if_due(lambda: as_fit(run_so_far()))

    dispatcher = Dispatcher(sampler, run, deadline, pool, on_progress)
    try:
        with plain_interrupts(), ProgressBar() as bar:
            if sampler.confers:
                if not dispatcher.finish_round(0):
                    return False
                run.confer(sampler)
            while dispatcher.finish_round(run.length):
                convergence = run.check(target, sampler)
                if convergence.converged:
                    return True
                if deadline.passed:
                    break
                run.plan(target, sampler, convergence)
    except KeyboardInterrupt:
        deadline.stop()
    except WorkersLost as error:
        deadline.stop(str(error))
        run.settings = replace(run.settings, executor=None)
    except BaseException:
        # The other chains' threads should not go on for nobody.
        deadline.stop()
        raise
    finally:
        dispatcher.close()
    return False


def _show(bar: ProgressBar, run: Run) -> None:
    last = run.convergence
    if not all(chain.warm for chain in run.chains):
        bar.show(0, "warming up")
    elif last is None:
        bar.show(_FIRST_ROUND * min(map(len, run.chains)) / run.length, "first round")
    else:
        detail = f"R-hat {last.largest_rhat:.2f}, effective draws {last.smallest_ess:,.0f}"
        bar.show(_FIRST_ROUND + (1 - _FIRST_ROUND) * last.progress, detail)
