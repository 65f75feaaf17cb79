"""The forces of a damaged bearing, after McFadden and Smith's model of a point defect."""

import numpy as np

from bearingwatch.models.arrays import Floats
from bearingwatch.models.geometry import Orders
from bearingwatch.models.simulator.motion import Motion, log_uniform, wave

FAULTS = ("normal", "inner_race", "outer_race", "ball", "cage")


class Bearing:
    """One bearing's own slip, load zone and roughness, drawn once."""

    def __init__(self, rng: np.random.Generator, orders: Orders) -> None:
        self.orders = orders
        # Cages lag the rolling ideal by up to a percent or two; thrust can make them lead.
        self.slip = float(np.clip(rng.normal(0.001, 0.005), -0.015, 0.02))
        self.spin_slip = self.slip + rng.normal(0, 0.004)
        self._jitter = log_uniform(rng, 0.003, 0.05)
        self._wander_turns = log_uniform(rng, 0.0003, 0.008)
        self._scatter = rng.uniform(0.05, 0.5)
        # Below 0.5 part of the ring is unloaded; far above it, preload evens the load out.
        self._load_zone = log_uniform(rng, 0.25, 2.5)
        self._unbalance = rng.uniform(0, 0.7) * (rng.random() < 0.5)
        self._unequal_balls = rng.uniform(0, 0.4) * (rng.random() < 0.4)
        self._inner_contact = rng.uniform(0.3, 1)
        self._tumble = rng.uniform(0, 1.3)
        self._tumble_turns = log_uniform(rng, 1, 15)
        self._grinding = rng.random() < 0.3
        self._width = rng.uniform(0.08, 0.3)

    def passes(self, turns: Floats) -> tuple[Floats, Floats]:
        """How many elements have passed a point of the outer race, and of the inner one."""
        outer = turns * self.orders.bpfo * (1 - self.slip)
        return outer, turns * (self.orders.bpfo + self.orders.bpfi) - outer

    def force(self, fault: str, motion: Motion) -> Floats:
        """The force of a fault, [sample], with an RMS of one if anything struck."""
        phase, load = self._contact(fault, motion)
        if self._grinding:
            # A spread-out defect rubs for a while where a sharp one strikes.
            nearness = (wave(phase) - 1) / (2 * np.pi * self._width) ** 2
            force = motion.noise() * np.exp(nearness) * load
        else:
            positions = motion.passes(phase, self._jitter)
            scatter = motion.rng.lognormal(0, self._scatter, len(positions))
            force = motion.impacts(positions, load[positions.astype(int)] * scatter)
        return force / (float(np.sqrt(np.mean(force**2))) or 1.0)

    def _contact(self, fault: str, motion: Motion) -> tuple[Floats, Floats]:
        """The count of contacts with the defect so far, and the load on it, both [sample]."""
        wander = self._wander_turns * motion.drift(4)
        cage = motion.turns * self.orders.ftf * (1 - self.slip) + wander
        outer, inner = self.passes(motion.turns)
        ahead = wander * self.orders.bpfo / self.orders.ftf
        if fault == "outer_race":
            load = 1 + self._unbalance * wave(motion.turns)
            return outer + ahead, load * (1 + self._unequal_balls * wave(cage))
        if fault == "inner_race":
            return inner - ahead, self._load(motion.turns)
        if fault == "ball":
            spin = motion.turns * self.orders.bsf * (1 - self.spin_slip)
            spin = spin + 6 * self._wander_turns * motion.drift(3)
            # The defect meets the two races in turn, and only while the spin axis lets it.
            race = np.where(wave(spin) > 0, 1, self._inner_contact)
            facing = np.exp(self._tumble * motion.drift(self._tumble_turns))
            return 2 * spin, self._load(cage) * race * facing
        return cage, np.ones_like(cage)

    def _load(self, angle_turns: Floats) -> Floats:
        """Stribeck's load on an element at an angle from the load line."""
        squeeze = np.maximum(1 - (1 - wave(angle_turns)) / (2 * self._load_zone), 0)
        return 0.05 + squeeze * np.sqrt(squeeze)
