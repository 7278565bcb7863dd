"""The length of an episode and the time feature's horizon, as the agent's wrappers had them."""

from dataclasses import replace

from ..core.workers import WorkerPool
from ..environments.spec import DEFAULT_STEP_CAP, EnvSpec
from .agent import LoadedAgent
from .binding import ABOUT_ENVIRONMENT
from .side_files import SideFiles


def with_trained_limits(
    loaded: LoadedAgent, side: SideFiles, given_steps: int | None, pool: WorkerPool
) -> LoadedAgent:
    """For an agent that was bound with the user's ``given_steps``, or else with the side files'.

    The RL Zoo adds its wrappers outside the registered environment, so a TimeLimit among them can
    only shorten an episode. TimeFeatureWrapper counts down over the limit in Gymnasium's spec, as
    the wrappers inside it leave that, and with none over its own ``max_steps``.
    """
    env = loaded.required_environment()
    if side.is_own:
        return replace(loaded, environment=replace(env, horizon=side.horizon))
    may_shorten = env.max_steps is not None and given_steps is None
    # With no settings, --max-steps is the way to give the horizon.
    has_horizon = side.time_feature or (env.time_feature and loaded.traces and not given_steps)
    if not (may_shorten or has_horizon):
        return loaded
    own, registered = _limits(replace(env, max_steps=None), pool)
    notes = []
    if may_shorten and env.max_steps and own and own < env.max_steps:
        notes.append(
            f"episodes end at its own limit of {own:,} steps. "
            f"The TimeLimit of {env.max_steps:,} in the settings cannot lengthen them."
        )
        env = replace(env, max_steps=None)
    if has_horizon and env.time_feature:
        horizon = side.horizon or registered or side.fallback_horizon
        if horizon != (env.max_steps or own or DEFAULT_STEP_CAP):
            advice = "" if side.time_feature else " If it was given another, add --max-steps."
            notes.append(
                f"the time feature counts down over {horizon:,} steps, as TimeFeatureWrapper's "
                f"does here.{advice}"
            )
        env = replace(env, horizon=horizon)
    remarks = (*loaded.notes, *(ABOUT_ENVIRONMENT + note for note in notes))
    return replace(loaded, environment=env, notes=remarks)


def _limits(env: EnvSpec, pool: WorkerPool) -> tuple[int | None, int | None]:
    """The environment's own time limit, and the one in its spec. A bare factory has no spec."""
    import gymnasium as gym

    from ..environments.make import describe

    if not env.runs_code:  # Its extra may be missing.
        steps = env.kwargs.get("max_episode_steps") or gym.spec(env.name).max_episode_steps
        return (steps, steps) if steps and steps > 0 else (None, None)
    info = describe(env, pool)
    return None if info.capped else info.max_steps, info.registered_steps
