"""A track's life: its states, the events that change them, and when those happen."""

from dataclasses import dataclass
from enum import Enum, auto

from contour_tracker_ros.settings import Settings

PROOF = 0.125  # s of motion after which a track may stand still for as long as it likes
PATIENCE = 0.4  # s that a track without that proof outlives its last region, if it seems to move
STILL_PATIENCE = 0.15  # s of the same if it does not, or is only tentative
SLIP_TIME = 0.3  # s for which it must be absent


class State(Enum):
    TENTATIVE = auto()  # seen to move once; followed, but not published
    CONFIRMED = auto()  # published as `tracking`
    OCCLUDED = auto()  # published as `occluded`: partly or wholly hidden
    LOST = auto()  # not published, but its id is kept in case it returns
    ENDED = auto()


class Event(Enum):
    SUPPORTED = auto()  # a region of the bootstrapper lies on it
    PROMPTED = auto()  # a seed, a box or a click names it
    COVERED = auto()
    UNCOVERED = auto()
    GONE = auto()  # out of view, hidden for too long, absent, or over max_tracks
    DISPROVED = auto()  # it stopped or vanished before it was proven to move
    RECOGNISED = auto()  # a new track turned out to be this object
    EXPIRED = auto()


# An event that is not listed for a state leaves it as it is.
TRANSITIONS = {
    State.TENTATIVE: {
        Event.SUPPORTED: State.CONFIRMED,
        Event.PROMPTED: State.CONFIRMED,
        Event.GONE: State.ENDED,
        Event.DISPROVED: State.ENDED,
    },
    State.CONFIRMED: {
        Event.COVERED: State.OCCLUDED,
        Event.GONE: State.LOST,
        Event.DISPROVED: State.ENDED,
    },
    State.OCCLUDED: {
        Event.UNCOVERED: State.CONFIRMED,
        Event.PROMPTED: State.CONFIRMED,
        Event.GONE: State.LOST,
        Event.DISPROVED: State.ENDED,
    },
    State.LOST: {
        Event.RECOGNISED: State.CONFIRMED,
        Event.PROMPTED: State.CONFIRMED,
        Event.EXPIRED: State.ENDED,
    },
    State.ENDED: {},
}


@dataclass(frozen=True)
class Observation:
    """What one frame showed of a track."""

    visible: bool = True  # any part of it
    occluded: bool = False
    supported: bool = False  # by a region of the bootstrapper
    searched: bool = True  # false if it was found by depth, and this frame has none
    moving: bool = False  # by the track's own measurement, which is less strict
    at_rest: bool = False  # by depth; then a region is no proof of motion
    out_of_view: bool = False
    absent: bool = False  # its outline lies on scenery, or it is missing with nothing to hide it


class Life:
    def __init__(self) -> None:
        self.state = State.TENTATIVE
        self.prompted = False
        self.age = 0.0  # all times are in seconds
        self.moved_for = 0.0
        self.hidden_for = 0.0  # wholly; it runs on while the track is lost
        self.absent_for = 0.0
        self._unsupported_for = self._lost_for = 0.0

    @property
    def published(self) -> bool:
        return self.state in (State.CONFIRMED, State.OCCLUDED)

    @property
    def followed(self) -> bool:
        return self.published or self.state is State.TENTATIVE

    @property
    def proven(self) -> bool:
        """Whether it keeps its track while it stands still or is hidden."""
        return self.prompted or self.moved_for >= PROOF

    def handle(self, event: Event) -> None:
        self.state = TRANSITIONS[self.state].get(event, self.state)
        if event in (Event.PROMPTED, Event.RECOGNISED):
            self.prompted |= event is Event.PROMPTED
            self.hidden_for = self._unsupported_for = self.absent_for = self._lost_for = 0.0

    def observe(self, seen: Observation, seconds: float, settings: Settings) -> None:
        """Advance a track that is being followed by one frame."""
        self.age += seconds
        self.moved_for += seconds * (seen.supported and not seen.at_rest)
        self.hidden_for = 0.0 if seen.visible else self.hidden_for + seconds
        waited = seconds * seen.searched
        self._unsupported_for = 0.0 if seen.supported else self._unsupported_for + waited
        self.absent_for = self.absent_for + seconds if seen.absent else 0.0
        patience = PATIENCE if seen.moving and self.published else STILL_PATIENCE
        if not self.proven and (not seen.visible or self._unsupported_for > patience):
            self.handle(Event.DISPROVED)
        elif self.absent_for > SLIP_TIME or (
            self.hidden_for > (0 if seen.out_of_view else settings.occlusion_timeout)
        ):
            self.handle(Event.GONE)
        else:
            if seen.supported:
                self.handle(Event.SUPPORTED)
            self.handle(Event.COVERED if seen.occluded else Event.UNCOVERED)

    def restart(self) -> None:
        """The object was found again from a region, and must grow and settle like a new one."""
        self.age = 0.0

    def join(self, other: "Life", larger: bool) -> None:
        """A fragment of the same object was merged into this track."""
        self.age = other.age if larger and not self.prompted else self.age
        self.moved_for = max(self.moved_for, other.moved_for)

    def wait(self, seconds: float, settings: Settings) -> None:
        """Advance a lost track by one frame."""
        self.hidden_for += seconds
        self._lost_for += seconds
        if self._lost_for > settings.return_timeout:
            self.handle(Event.EXPIRED)
