"""A small simulated plant that reports to a running service through its public API."""

SIMULATED_VARIABLE = "BEARINGWATCH_SIMULATED"
"""Set for the demo's service, so that its dashboard says that the plant is simulated."""
