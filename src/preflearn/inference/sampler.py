"""What a model hands to the runner."""

from abc import ABC, abstractmethod
from typing import TypeAlias

from preflearn.arrays import Array
from preflearn.inference.convergence import Quantity

State: TypeAlias = dict[str, Array]
Draws: TypeAlias = dict[str, Array]


class Sampler(ABC):
    """A Markov chain: a state, and a step that changes it in place.

    Chains share one sampler across threads and processes, so a sampler never changes and can be
    pickled. All that varies, the random stream and any tuning included, is in the state. States are
    saved with a fit, so a release that changes an array's meaning must change its name too.

    Attributes:
        step_seconds: A rough cost of one step, from the size of the data and never from a clock.
            The runner cuts the work into slices by it, so that it can be stopped.
        state_bytes, draw_bytes: The memory that one chain needs, and that one draw takes.
    """

    step_seconds: float
    state_bytes: int = 0
    draw_bytes: int = 0
    confers: bool = False

    @abstractmethod
    def start(self, stream: Array) -> State:
        """A state far from those of other streams, made quickly. Keep `stream` in it."""

    @abstractmethod
    def warm_up(self, state: State) -> bool:
        """Search, tune or burn in for a fraction of a second, and say whether that is finished."""

    @abstractmethod
    def advance(self, state: State, draws: int, thin: int) -> Draws:
        """Take `draws` × `thin` steps and keep every `thin`-th, as arrays with the draw first."""

    @abstractmethod
    def quantities(self, draws: Draws) -> list[Quantity]:
        """What must converge, from aligned draws of shape (chain, draw, ...)."""

    def confer(self, states: list[State]) -> bool:
        """Once every chain is warm, let them share what their searches found.

        Returns whether they must warm up again. It is called only if `confers` is set, and again
        whenever a run resumes.
        """
        return False

    def inherit(self, state: State, earlier: State, growth: float) -> None:
        """Let a new state skip work that a chain did before the data grew by the share `growth`."""
        return

    def retune(self, states: list[State], draws: Draws, steps: int) -> bool:
        """After `steps` steps gave `draws` that are not enough, change how the chains move.

        Returns whether the change is so great that the draws so far should be discarded.
        """
        return False

    def seconds_per_step(self, state: State) -> float:
        """`step_seconds`, unless retuning has changed what a step is."""
        return self.step_seconds

    def cut_short(self, state: State) -> State:
        """The best place to draw from, for a copy of a chain that was stopped in its warm-up."""
        return state

    def align(self, draws: Draws) -> Draws:
        """Make the draws of all chains comparable; a mixture relabels its clusters here."""
        return draws
