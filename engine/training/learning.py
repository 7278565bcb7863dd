"""The run itself: learn, evaluate now and then, and keep the best. Only a worker imports this."""

import io
import pickle
import time
import warnings
from pathlib import Path

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from torch.optim.optimizer import register_optimizer_step_post_hook

from ..core.child import heartbeat
from ..core.job import current_job
from ..core.user_code import user_failure
from ..environments.spec import EnvInfo
from ..rollouts.episodes import Episodes, run_block
from ..rollouts.seeds import trial_seeds
from .checkpoint import write_checkpoint
from .environment import diverged
from .model import ModelPolicy, build_model, has_diverged
from .results import CurvePoint, Ending, Run
from .settings import TrainingSettings, best_possible_return

_EVALUATIONS = 40
_EPISODES = 30
# Evaluation takes at most about this many steps for each step of training.
_EVALUATION_RATIO = 4
# A shorter run is a quick look, or is on a slow environment. It evaluates less, in proportion.
_FULL_RUN = 12_000
_FEWEST_EPISODES = 5
# A policy hardly changes in fewer steps. Only a run too short for four such waits has shorter ones.
_SHORTEST_WAIT = 300
# The first agent to score perfectly has often only just learnt to, and fails now and then.
_EPISODES_TO_CONFIRM = 100
_PERFECT_EVALUATIONS = 3
_PROGRESS_SECONDS = 0.1


def prepare_torch() -> None:
    """Set this process up for small networks, and get torch's slow imports out of the way."""
    torch.set_num_threads(1)
    # These checks cost more than the networks do. `has_diverged` takes their place.
    torch.distributions.Distribution.set_default_validate_args(False)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()
    # A long update steps no environment, and must not look like a hang.
    register_optimizer_step_post_hook(lambda *_: heartbeat())
    warnings.filterwarnings("ignore", module="stable_baselines3")


def learn(settings: TrainingSettings, checkpoint: Path, command: str) -> Run:
    """Train, leaving the best agent so far at ``checkpoint`` all the while."""
    model = None
    try:
        model = build_model(settings)
        model.set_logger(Logger(None, []))  # The default one leaves a folder behind.
        assert model.env
        info = model.env.get_attr("info", 0)[0]
        keeper = _BestKeeper(settings, info, checkpoint, command)
        model.learn(settings.steps, keeper)
    except Exception as error:
        if model and has_diverged(model):
            raise diverged() from error
        raise user_failure(f"Training {settings.algorithm.upper()}", error) from error
    capped = keeper.capped or any(model.env.get_attr("capped"))
    return Run(tuple(keeper.curve), keeper.ending, info, capped)


class _BestKeeper(BaseCallback):
    """Reports progress, draws the learning curve, saves each new best, and ends the run."""

    def __init__(
        self, settings: TrainingSettings, info: EnvInfo, checkpoint: Path, command: str
    ) -> None:
        super().__init__()
        self.curve: list[CurvePoint] = []
        self.ending: Ending = "finished"
        self.capped = False
        self._settings, self._checkpoint, self._command = settings, checkpoint, command
        self._job = current_job()
        self._ceiling = best_possible_return(settings.environment, info.max_steps)
        self._perfect = 0
        effort = min(1, settings.steps / _FULL_RUN)
        self._episodes = max(_FEWEST_EPISODES, int(effort * _EPISODES))
        self._ratio = max(1, effort * _EVALUATION_RATIO)
        shortest = min(_SHORTEST_WAIT, settings.steps // 4)
        self._interval = max(settings.steps // _EVALUATIONS, shortest)
        self._next_evaluation = self._interval
        self._last_progress = 0.0

    def _on_step(self) -> bool:
        steps, total = self.num_timesteps, self._settings.steps
        if time.monotonic() - self._last_progress > _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self._job.progress("Training", min(steps, total), total)
        if self._next_evaluation <= steps < total:
            self._evaluate()
        if self._perfect >= _PERFECT_EVALUATIONS:
            self.ending = "perfect"
        elif self._job.stopping:
            self.ending = "stopped"
        return self.ending == "finished"

    def _on_training_end(self) -> None:
        if not self.curve or self.curve[-1].steps < self.num_timesteps:
            self._evaluate()
        if self.ending == "finished":
            self._job.progress("Training", self._settings.steps, self._settings.steps)

    def _evaluate(self) -> None:
        if has_diverged(self.model):
            raise diverged()
        episodes = self._play(self._episodes)
        self.capped |= bool(episodes.capped.any())
        wait = max(self._interval, int(episodes.steps / self._ratio))
        self._next_evaluation = self.num_timesteps + wait
        if self._is_perfect(episodes):
            episodes = self._play(_EPISODES_TO_CONFIRM)
            self._perfect += self._is_perfect(episodes)
        mean, std = float(episodes.returns.mean()), float(episodes.returns.std())
        best = max(mean, self.curve[-1].best) if self.curve else mean
        point = CurvePoint(self.num_timesteps, mean, std, best)
        self.curve.append(point)
        if mean == best:  # Of equals, the later has learnt more.
            saved = _serialize(self.model)
            write_checkpoint(self._checkpoint, *saved, self._settings, point, self._command)
        self._job.publish(point)

    def _play(self, episodes: int) -> Episodes:
        policy = ModelPolicy(self.model)
        return run_block(self._settings.environment, policy, trial_seeds(episodes), record=False)

    def _is_perfect(self, episodes: Episodes) -> bool:
        return self._ceiling is not None and episodes.returns.min() >= self._ceiling


def _serialize(model: BaseAlgorithm) -> tuple[bytes, bytes | None]:
    """The model's zip, and the VecNormalize pickle of this same moment."""
    archive = io.BytesIO()
    model.save(archive)
    normalizer = model.get_vec_normalize_env()
    return archive.getvalue(), pickle.dumps(normalizer) if normalizer else None
