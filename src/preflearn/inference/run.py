"""Chains, and the plan that takes them to convergence.

The work goes in rounds. After each, the draws are checked, and the next round is planned from
that check alone. The clock can only pause this plan, so a seed gives the same draws on any number
of threads, and whether or not the run was stopped and resumed.
"""

import math
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any

import numpy as np

from preflearn.compiled.random import new_stream
from preflearn.deadline import out_of_time
from preflearn.inference.chain import Chain
from preflearn.inference.convergence import Convergence
from preflearn.inference.provisional import FEWEST_DRAWS, provisional_draws
from preflearn.inference.sampler import Draws, Sampler, Target
from preflearn.inference.settings import Settings
from preflearn.inference.states import from_plain

# With less than this share of the draws needed, the first half is taken for warm-up untested.
_FAR_FROM_DONE = 0.25
# Above this R-hat, a second half that does better than the whole shows the first to be warm-up.
_DRIFTING_RHAT = 1.02
# A round aims this far beyond the estimated need, and grows the run by a factor within bounds.
_MARGIN = 1.15
_LEAST_GROWTH = 1.3
_MOST_GROWTH = 4
# A short run understates its progress, so a costly one grows less before it is checked again.
_COSTLY_SECONDS = 0.5
_MOST_GROWTH_IF_COSTLY = 2


@dataclass
class Run:
    """Chains, and where they stand in the plan.

    Attributes:
        chains: Empty in a fit from a release whose samplers are gone.
        thin, length: The current round ends when each chain has `length` draws, `thin` steps apart.
        state_version: That of the sampler whose states the chains have, once they have any.
        loaded: Whether the states are still the plain dicts of a saved fit.
        draws, convergence: The aligned draws of the last check, and its result.
        provisional: Whether `draws` only stand in for chains that had too few. They never pass.
        stopped: Why the run ended before it converged.
        earlier_draws: Those of the run that this one continues; see `stop`.
    """

    settings: Settings
    chains: list[Chain]
    thin: int
    length: int
    state_version: str | None = None
    loaded: bool = False
    draws: Draws = field(default_factory=dict)
    convergence: Convergence | None = None
    provisional: bool = False
    stopped: str | None = None
    earlier_draws: Draws | None = None

    @classmethod
    def new(cls, settings: Settings) -> "Run":
        # R-hat cannot see a short transient that all chains share, so the first draw comes late.
        delay = settings.first_length // 5
        streams = [new_stream(settings.seed, number) for number in range(settings.chains)]
        chains = [Chain(stream, skipped=-delay) for stream in streams]
        return cls(settings, chains, 1, settings.first_length)

    def continued(self, settings: Settings) -> "Run":
        """A run that goes on from this one and leaves it unchanged."""
        earlier_draws = self.earlier_draws if self.provisional or not self.draws else self.draws
        if not self.chains:
            return replace(Run.new(settings), earlier_draws=earlier_draws)
        chains = [replace(chain) for chain in self.chains]
        plan = self.thin, self.length, self.state_version, self.loaded
        return Run(settings, chains, *plan, earlier_draws=earlier_draws)

    def for_sampler(self, sampler: Sampler[Any]) -> "Run":
        """This run with states that the sampler can use, or a new one if they are another's."""
        if self.state_version != sampler.state_version:
            new = Run.new(self.settings)
            new.state_version = sampler.state_version
            new.earlier_draws = self.earlier_draws
            return new
        if not self.loaded:
            return self
        chains = [
            replace(chain, state=from_plain(sampler.state_type, chain.state))
            for chain in self.chains
        ]
        return replace(self, chains=chains, loaded=False)

    def inherit(self, sampler: Sampler[Any], earlier: "Run", growth: float) -> None:
        """Start this new run from what a converged run on nearly the same data found out."""
        if not sampler.confers:
            return
        for chain, old in zip(self.chains, cycle(earlier.chains)):
            chain.state = sampler.start(chain.stream.copy())
            sampler.inherit(chain.state, old.state, growth)

    def confer(self, sampler: Sampler[Any]) -> None:
        """Let the warm chains share their findings."""
        chains = [chain.copy() for chain in self.chains]
        again = sampler.confer([chain.state for chain in chains])
        if not out_of_time():
            self.chains = [replace(chain, warm=not again) for chain in chains]

    def check(self, target: Target, sampler: Sampler[Any]) -> Convergence:
        """Gather and judge the draws that every chain has."""
        length = min(map(len, self.chains))
        self.provisional = length < FEWEST_DRAWS
        if self.provisional:
            stacked = provisional_draws(sampler, self.chains)
        else:
            each = [chain.draws() for chain in self.chains]
            stacked = {name: np.stack([own[name][:length] for own in each]) for name in each[0]}
            self._share_memory(stacked, length)
        self.draws = target.align(stacked)
        return self.judge(target)

    def stop(self, target: Target, sampler: Sampler[Any], reason: str) -> None:
        """Check the run where it stands, and record `reason` unless it passes.

        Chains that had to start afresh may still be behind the run that they continue. Its draws
        are then kept, so that resuming never makes a fit worse.
        """
        convergence = self.check(target, sampler)
        if self.earlier_draws is not None and not convergence.converged:
            earlier = Convergence.of(target.quantities(self.earlier_draws), self.settings.min_ess)
            if earlier.progress > convergence.progress:
                self.draws = self.earlier_draws
                self.provisional = False
                self.convergence = convergence = earlier
        self.stopped = None if convergence.converged else reason

    def judge(self, target: Target) -> Convergence:
        """Set `convergence` from `draws`."""
        convergence = Convergence.of(target.quantities(self.draws), self.settings.min_ess)
        if self.provisional:
            convergence.shares[:] = 0
        self.convergence = convergence
        return convergence

    def plan(self, target: Target, sampler: Sampler[Any], failed: Convergence) -> None:
        """After a failed check, discard what now looks like warm-up and set the next round."""
        chains = [chain.copy() for chain in self.chains]
        steps = self.length * self.thin
        if sampler.retune([chain.state for chain in chains], self.draws, steps):
            thin = 1
            length = self.settings.first_length
            chains = [replace(chain, blocks=[], skipped=-length) for chain in chains]
        else:
            discarded, progress = self._warm_up_and_progress(target, failed)
            costly = steps * sampler.seconds_per_step(chains[0].state) > _COSTLY_SECONDS
            growth = max(_MARGIN / max(progress, 1e-9), _LEAST_GROWTH)
            wanted = self.length * min(growth, _MOST_GROWTH_IF_COSTLY if costly else _MOST_GROWTH)
            stride = 2 ** max(0, math.ceil(math.log2(wanted / self.settings.most_length)))
            if discarded or stride > 1:
                for chain in chains:
                    chain.keep(discarded, stride)
            thin = self.thin * stride
            length = 2 * math.ceil(wanted / stride / 2)
        if not out_of_time():
            # In one step, so that Ctrl-C cannot leave half a plan.
            vars(self).update(chains=chains, thin=thin, length=length)

    def _warm_up_and_progress(self, target: Target, failed: Convergence) -> tuple[int, float]:
        """How many first draws to discard, and what share of the need the run then has."""
        half = self.length // 2
        if failed.progress < _FAR_FROM_DONE:
            return half, failed.progress
        if failed.largest_rhat > _DRIFTING_RHAT:
            late = {name: draws[:, half:] for name, draws in self.draws.items()}
            progress = Convergence.of(target.quantities(late), self.settings.min_ess).progress
            if progress > failed.progress:
                return half, min(2 * progress, 1.0)
        return 0, failed.progress

    def _share_memory(self, stacked: Draws, length: int) -> None:
        for number, chain in enumerate(self.chains):
            if len(chain) == length:
                chain.blocks = [{name: draws[number] for name, draws in stacked.items()}]
