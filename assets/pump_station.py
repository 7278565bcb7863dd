"""PumpStation-v0: a sewage well with two pumps, under an electricity tariff that changes."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Observation = tuple[np.ndarray, int]

_DEPTH_M = 4.0
_ALARM_M = 3.0  # Above it, sewage backs up into the pipes.
_INTAKE_M = 0.6  # Below it, a running pump draws air.
_MOST_INFLOW = 60.0
_METRES_PER_FLOW = 0.01  # What one L/s adds to the level in a step of half an hour.
# Of the main pump and the booster, which moves more water and needs more energy for each litre.
_FLOWS = (30.0, 40.0)
_KWH = (3.0, 5.0)
_PRICES = (0.05, 0.2, 0.6)  # Per kWh, for each tariff.
_TARIFF_CHANGE = 0.2
_ALARM_COST = 12.0  # For each metre above the alarm, at each step.
_AIR_COST = 1.5


class PumpStation(gym.Env[Any, np.ndarray]):
    """Keep the level under the alarm at the least cost. The reward is minus each step's cost.

    A good controller empties the well while power is cheap, and lets it fill at the peak.
    """

    metadata = {  # noqa: RUF012 - Gymnasium declares it so
        "render_modes": [],
        "feature_names": ["level:m", "inflow:L/s", {"tariff": ["cheap", "standard", "peak"]}],
        "action_names": ["main_pump", "booster"],
    }

    def __init__(self, mean_inflow: float = 20.0) -> None:
        sensors = spaces.Box(np.zeros(2, "f4"), np.array([_DEPTH_M, _MOST_INFLOW], "f4"))
        self.observation_space = spaces.Tuple((sensors, spaces.Discrete(len(_PRICES))))
        self.action_space = spaces.MultiBinary(len(_FLOWS))
        self._mean_inflow = mean_inflow

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._level = self.np_random.uniform(_INTAKE_M, _ALARM_M)
        self._inflow = min(self._mean_inflow * self.np_random.uniform(0.5, 1.5), _MOST_INFLOW)
        self._tariff = int(self.np_random.integers(len(_PRICES)))
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        running = [pump for pump, switch in enumerate(action) if switch]
        level = self._level + _METRES_PER_FLOW * (self._inflow - sum(_FLOWS[i] for i in running))
        cost = _PRICES[self._tariff] * sum(_KWH[i] for i in running)
        cost += _ALARM_COST * max(level - _ALARM_M, 0.0)
        cost += _AIR_COST * len(running) * (level < _INTAKE_M)
        self._level = min(max(level, 0.0), _DEPTH_M)

        drift = 0.15 * (self._mean_inflow - self._inflow) + self.np_random.normal(0.0, 4.0)
        self._inflow = min(max(self._inflow + drift, 0.0), _MOST_INFLOW)
        if self.np_random.random() < _TARIFF_CHANGE:
            self._tariff = (self._tariff + int(self.np_random.integers(1, 3))) % len(_PRICES)
        return self._observation(), -cost, False, False, {}

    def _observation(self) -> Observation:
        return np.array([self._level, self._inflow], np.float32), self._tariff
