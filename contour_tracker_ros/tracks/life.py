"""Whether a track is real: one score, summed as in a sequential ratio test, decides its life."""

from dataclasses import dataclass
from enum import Enum, auto

from contour_tracker_ros.settings import Settings

# A frame in which regions cover all of a clear outline adds a score of 1.
BAR = 0.35  # from which a track is published, at the default sensitivity
BAR_RANGE = 16.0  # ratio between the bars of the least and the most sensitive setting
SURE = 10.0  # a track with this score may stand still for as long as it likes
TRAVEL_GAIN = 2.0  # by how much more all evidence counts once it has gone its own size
LOSS = 1.5  # a second, from a low score; it falls to 0 as the score reaches SURE
SUPPORTED = 0.1  # evidence in a frame, from which a track counts as moving
DETECTOR = 2.5  # for a box that a detector is sure of
RECENT = 0.2  # s for each unit of surplus, for which the last evidence may publish a track
SLIP_TIME = 0.3  # s for which it must be absent


def bar(settings: Settings) -> float:
    """The score from which a track is published."""
    return float(BAR * BAR_RANGE ** (0.5 - settings.sensitivity))


def existence_of(score: float) -> float:
    return float(1 - 0.5 ** (max(score, 0) / BAR))


class State(Enum):
    TENTATIVE = auto()  # followed, but not published
    PUBLISHED = auto()
    LOST = auto()  # not followed, but its id is kept in case it returns
    ENDED = auto()


@dataclass(frozen=True)
class Observation:
    """What one frame showed of a track."""

    evidence: float = 0.0  # that something moves on its own there
    step: float = 0.0  # in the object's sizes
    searched: bool = True  # false if the sensor that finds it gave nothing in this frame
    visible: bool = True  # any part of it
    out_of_view: bool = False
    absent: bool = False  # its outline lies on scenery, or it is missing with nothing to hide it


class Life:
    def __init__(self) -> None:
        self.state = State.TENTATIVE
        self.score = 0.0
        self.chosen = False  # by a person, so that it needs no evidence
        self.travelled = 0.0  # sizes, up to 1
        self.age = 0.0  # all times are in seconds
        self.still_for = 0.0  # since the last evidence
        self.hidden_for = 0.0  # wholly; it runs on while the track is lost
        self._absent_for = self._lost_for = 0.0

    @property
    def followed(self) -> bool:
        return self.state in (State.TENTATIVE, State.PUBLISHED)

    @property
    def existence(self) -> float:
        """From 0 to 1, and a half at the default bar."""
        return 1.0 if self.chosen else existence_of(self.score)

    @property
    def surplus(self) -> float:
        """The score beyond what a single region that swelled over scenery may give."""
        return max(self.score - 1, 0.0)

    @property
    def has_recent_evidence(self) -> bool:
        """Scenery that lay in a mover's region gets no more once the mover has left."""
        return self.still_for <= RECENT * self.surplus

    def is_believed(self, settings: Settings) -> bool:
        return self.chosen or self.score >= bar(settings)

    def observe(self, seen: Observation, seconds: float, settings: Settings) -> None:
        """Advance a track that is being followed by one frame."""
        self.age += seconds
        self.still_for += seconds
        self.hidden_for = 0.0 if seen.visible else self.hidden_for + seconds
        self._absent_for = self._absent_for + seconds if seen.absent else 0.0
        self.score -= LOSS * (1 - self.score / SURE) ** 2 * seconds * seen.searched
        if seen.evidence:
            self.add(seen.evidence, seen.step)
        longest = (
            0 if seen.out_of_view or self.state is State.TENTATIVE else settings.occlusion_timeout
        )
        disproved = self.score < 0 and not self.chosen
        if disproved or self._absent_for > SLIP_TIME or self.hidden_for > longest:
            self.lose()

    def add(self, evidence: float, step: float = 0.0) -> None:
        """What has not gone anywhere may be foliage or a screen, and never becomes sure."""
        self.travelled = min(self.travelled + step, 1.0)
        self.still_for *= evidence < SUPPORTED
        gain = 1 + TRAVEL_GAIN * self.travelled
        ceiling = SURE * gain / (1 + TRAVEL_GAIN)
        self.score = max(min(self.score + evidence * gain, ceiling), self.score)

    def take_prompt(self, score: float | None) -> None:
        """`score` is a detector's, and None stands for a person's choice."""
        self.chosen |= score is None
        self.score = max(self.score, 0.0)
        self.add(DETECTOR * (score or 0.0))
        self.resume()

    def publish(self) -> None:
        self.state = State.PUBLISHED

    def lose(self) -> None:
        self.state = State.LOST if self.state is State.PUBLISHED else State.ENDED

    def resume(self) -> None:
        """The object was found again."""
        self.state = State.PUBLISHED if self.state is State.LOST else self.state
        self.hidden_for = self._absent_for = self._lost_for = 0.0

    def join(self, other: "Life", larger: bool) -> None:
        """Another track turned out to be of the same object."""
        self.age = other.age if larger else self.age
        self.score, self.travelled = (
            max(self.score, other.score),
            max(self.travelled, other.travelled),
        )
        self.still_for = min(self.still_for, other.still_for)

    def wait(self, seconds: float, settings: Settings) -> None:
        """Advance a lost track by one frame."""
        self.hidden_for += seconds
        self._lost_for += seconds
        if self._lost_for > settings.return_timeout:
            self.state = State.ENDED
