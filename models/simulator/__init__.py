"""A seeded physical model of a machine with one rolling bearing."""

from bearingwatch.models.simulator.faults import FAULTS
from bearingwatch.models.simulator.machine import Machine
from bearingwatch.models.simulator.nuisances import NUISANCES

__all__ = ["FAULTS", "NUISANCES", "Machine"]
