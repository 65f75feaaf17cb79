"""The choice among the site model, the general model and the levels."""

from typing import NamedTuple

from msgspec import Struct

from bearingwatch.models.health.change import IN_A_ROW, KNOCKS_IN_A_ROW
from bearingwatch.models.health.general import NORMAL, GeneralJudge
from bearingwatch.models.health.records import CONCLUSIVE_SECONDS, UNKNOWN, SiteOpinion, Source

# At these odds the general model overrules a site model's healthy class without a second look.
SURE = 0.95


class SiteJudge(Struct, array_like=True):
    """The site model's latest opinion, and how long it has spoken against the bearing."""

    opinion: SiteOpinion | None = None
    balance: int = 0
    """Windows against the bearing less windows for it, since the last assessment."""
    streak: int = 0

    def note(self, opinion: SiteOpinion) -> None:
        self.opinion = opinion
        against = opinion.label is not None and not opinion.healthy
        self.balance += opinion.windows if against else -opinion.windows

    def count(self, seconds: float) -> None:
        """Close the tally of one assessed capture."""
        if self.balance > 0:
            self.streak += IN_A_ROW if seconds >= CONCLUSIVE_SECONDS else 1
        elif self.balance < 0:
            self.streak = 0
        self.balance = 0

    def discard(self) -> None:
        """A stopped machine or a broken sensor is nothing that the model was taught."""
        self.opinion, self.balance = None, 0


class Verdict(NamedTuple):
    """What to call the bearing's state."""

    fault: str | None = None
    confidence: float | None = None
    source: Source | None = None
    against: bool = False
    """It will raise a warning if it lasts."""
    lasting: bool = False
    faint: bool = False
    """A fault is named on a line too faint to raise anything."""


def choose(site: SiteJudge, general: GeneralJudge, abnormal: bool) -> Verdict:
    """`abnormal` says that the levels have passed a limit."""
    opinion, named = site.opinion, None
    if own := general.own_fault:
        clear = general.weight > 0
        named = Verdict(own.fault, own.confidence, "general", clear, general.lasting, not clear)
    if opinion and opinion.label not in (None, UNKNOWN):
        if not opinion.healthy:
            lasting = site.streak >= IN_A_ROW or bool(named and named.lasting)
            return Verdict(opinion.label, opinion.confidence, "site", True, lasting)
        if named and (named.lasting or (named.confidence or 0.0) >= SURE):
            return named
        return Verdict(opinion.label, opinion.confidence, "site")
    if named:
        return named
    if general.diagnosis and general.diagnosis.fault == NORMAL and not abnormal:
        return Verdict(NORMAL, general.diagnosis.confidence, "general")
    if opinion and opinion.label == UNKNOWN and not general.source:
        # A knock is novel too, so novelty has to last longer than knocks do.
        return Verdict(UNKNOWN, None, "site", True, site.streak >= KNOCKS_IN_A_ROW)
    return Verdict(UNKNOWN) if abnormal else Verdict()
