"""What a model hands to the runner: a target, and the sampler that draws from it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeAlias

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.convergence import Quantity
from preflearn.inference.states import StateType

Draws: TypeAlias = dict[str, Array]


class Sampler(ABC, Generic[StateType]):
    """A Markov chain: a state, and a step that changes it in place.

    Chains share one sampler across threads and processes, so a sampler never changes and can be
    pickled. All that varies, the random stream and any tuning included, is in the state.

    A call should take a fraction of a second. One that may take longer asks `out_of_time()` as it
    goes and ends early, leaving a state that is still valid. The runner discards such work.

    Attributes:
        state_type: The dataclass of its states; `inference.states` says what that may hold.
        state_version: Names the layout and the meaning of its states, as in "hamiltonian 1".
            Chains that were saved under another version start afresh.
        step_seconds: A rough cost of one step, from the size of the data and never from a clock.
            The runner cuts the work into slices by it, so that it can be stopped.
        state_bytes, draw_bytes: The memory that one chain needs, and that one draw takes.
        confers: Whether the chains share their findings after warm-up; see `confer`.
        suits_threads: False if its steps are mostly Python, so that threads would only wait for
            each other.
    """

    state_type: ClassVar[type]
    state_version: ClassVar[str]
    step_seconds: float
    state_bytes: int = 0
    draw_bytes: int = 0
    confers: bool = False
    suits_threads: bool = True

    @abstractmethod
    def start(self, stream: Array) -> StateType:
        """A state far from those of other streams, made quickly. Keep `stream` in it."""

    @abstractmethod
    def warm_up(self, state: StateType) -> bool:
        """Search, tune or burn in for a fraction of a second, and say whether that is finished."""

    @abstractmethod
    def advance(self, state: StateType, draws: int, thin: int) -> Draws:
        """Take `draws` × `thin` steps and keep every `thin`-th, as arrays with the draw first."""

    def confer(self, states: list[StateType]) -> bool:
        """Once every chain is warm, let them share what their searches found.

        Returns whether they must warm up again. It is called only if `confers` is set, and again
        whenever a run resumes.
        """
        return False

    def inherit(self, state: StateType, earlier: StateType, growth: float) -> None:
        """Let a new state skip work that a chain did before the data grew by the share `growth`."""
        return

    def retune(self, states: list[StateType], draws: Draws, steps: int) -> bool:
        """After `steps` steps gave `draws` that are not enough, change how the chains move.

        Returns whether the change is so great that the draws so far should be discarded.
        """
        return False

    def seconds_per_step(self, state: StateType) -> float:
        """`step_seconds`, unless retuning has changed what a step is."""
        return self.step_seconds

    def cut_short(self, state: StateType) -> StateType:
        """The best place to draw from, for a copy of a chain that was stopped in its warm-up."""
        return state


class Target(ABC):
    """A distribution to draw from, which knows how its draws are judged."""

    _sampler: Sampler[Any] | None = None

    @abstractmethod
    def new_sampler(self) -> Sampler[Any]:
        """Do the set-up that all chains share, such as finding the mode. It uses no randomness.

        Once `out_of_time()`, it makes do with what it has found.
        """

    @abstractmethod
    def quantities(self, draws: Draws) -> list[Quantity]:
        """What must converge, from aligned draws of shape (chain, draw, ...)."""

    def align(self, draws: Draws) -> Draws:
        """Make the draws of all chains comparable; a mixture relabels its clusters here."""
        return draws

    @property
    def sampler(self) -> Sampler[Any]:
        """Made on first use. One whose set-up was cut short is not kept."""
        if self._sampler is not None:
            return self._sampler
        sampler = self.new_sampler()
        if not out_of_time():
            self._sampler = sampler
        return sampler
