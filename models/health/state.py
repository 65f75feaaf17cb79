"""The part of a monitor's memory that changes with every frame."""

from msgspec import Struct, field
from msgspec.structs import replace

from bearingwatch.models.health.alarms import Alarms
from bearingwatch.models.health.baseline import Setup, SpeedRange
from bearingwatch.models.health.cadence import Cadence
from bearingwatch.models.health.change import Change, Persistence
from bearingwatch.models.health.general import GeneralJudge
from bearingwatch.models.health.index import Trending
from bearingwatch.models.health.indicators import Measurement
from bearingwatch.models.health.judges import SiteJudge
from bearingwatch.models.health.records import Assessment, Profile, Sighting
from bearingwatch.models.health.running import Running
from bearingwatch.models.health.stream import Waiting


class Latest(Struct, array_like=True):
    """The newest capture that was assessed, and what came of it."""

    measurement: Measurement
    setup: Setup
    profile: Profile
    rpm: float | None
    assessment: Assessment = "learning"
    index: float | None = None
    change: Change = Change()
    iso_severity: float = 0.0
    abnormal: bool = False
    judged: bool = False
    """The machine ran, had settled, and a sensor worked."""
    subdued: bool = False
    """Every channel is far quieter than its learnt baseline."""
    note: str | None = None
    """Why it was not judged."""

    @property
    def velocity_mm_s(self) -> float | None:
        """The highest of the working channels, which is what ISO 20816-3 rates."""
        sound = [each for each in self.measurement.readings if not each.sensor_fault]
        return max((r.velocity_mm_s for r in sound if r.velocity_mm_s is not None), default=None)


class Origin(Struct, array_like=True, frozen=True):
    """How the levels were measured when they last upheld the open alarm."""

    setup: Setup
    rpm: float | None
    steady_rms: float
    reset: bool = False


class State(Struct, array_like=True):
    latest: Latest | None = None
    cadence: Cadence = field(default_factory=Cadence)
    unassessed_seconds: float = 0.0
    waiting: Waiting = field(default_factory=Waiting)
    running: Running = field(default_factory=Running)
    ranges: list[SpeedRange] = []
    persistence: Persistence = field(default_factory=Persistence)
    over_seconds: tuple[float, float] = (0.0, 0.0)
    """How long the levels have been over the warning limit, and over the alarm limit."""
    site: SiteJudge = field(default_factory=SiteJudge)
    general: GeneralJudge = field(default_factory=GeneralJudge)
    alarms: Alarms = field(default_factory=Alarms)
    origin: Origin | None = None
    trending: Trending = field(default_factory=Trending)
    sighting: Sighting | None = None

    def forget_bearing(self) -> None:
        """Drop the evidence against a bearing that has been replaced."""
        self.persistence, self.over_seconds = Persistence(), (0.0, 0.0)
        self.site, self.general, self.trending = SiteJudge(), GeneralJudge(), Trending()
        self.running.maybe_standstill = True
        self.alarms.evidence = 0
        self.origin = self.origin and replace(self.origin, reset=True)
        if latest := self.latest:
            assessment = "learning" if latest.assessment == "ok" else latest.assessment
            self.latest = Latest(
                latest.measurement, latest.setup, latest.profile, latest.rpm, assessment
            )
