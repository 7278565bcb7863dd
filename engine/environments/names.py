"""Names and units for Gymnasium's own tasks. They are labels: nothing is computed from them.

Each list is a text of words, name or name:unit or name=value,value. A feature that the task scales
has no unit, and nor do MuJoCo's outputs, which its gears turn into torques.
"""

from typing import NamedTuple

from ..tasks.outputs import Choice
from ..tasks.task import Task
from .metadata import with_metadata_names


class _Names(NamedTuple):
    """``features`` has a list for each version whose observations differ in length."""

    features: tuple[str, ...]
    actions: str = ""
    outputs: str = ""


def _each(words: str, pattern: str) -> str:
    return " ".join(pattern.format(word) for word in words.split())


def _numbered(**counts: int) -> str:
    return " ".join(f"{name}{i}" for name, count in counts.items() for i in range(count))


def _angles(joints: str) -> str:
    return _each(joints, "{}_angle:rad")


def _speeds(joints: str) -> str:
    return _each(joints, "{}_speed:rad/s")


def _torques(joints: str) -> str:
    return _each(joints, "{}_torque")


def _planar_body(joints: str, height: str = "height") -> _Names:
    parts = f"torso {joints}"
    state = f"{height}:m {_angles(parts)} vx:m/s vz:m/s {_speeds(parts)}"
    return _Names((state, f"x:m {state}"), outputs=_torques(joints))


def _free_body(joints: str) -> str:
    pose = f"height:m {_each('w x y z', 'quaternion_{}')} {_angles(joints)}"
    return f"{pose} vx:m/s vy:m/s vz:m/s {_each('x y z', 'spin_{}:rad/s')} {_speeds(joints)}"


_STANDS = "red,green,yellow,blue"
_CAR = "position velocity:per_step"
# Its first leg is built at x + LEG_AWAY, on the right of the picture.
_LANDER = "x y vx vy angle:rad angular_velocity leg_on_right:contact leg_on_left:contact"
_WALKER_LEG = "hip{0}_angle:rad hip{0}_speed knee{0}_angle_plus_1:rad knee{0}_speed foot{0}:contact"
_WALKER = f"hull_angle:rad hull_speed vx vy {_each('1 2', _WALKER_LEG)} {_numbered(lidar=10)}"
_DOUBLE_POLE = (
    "cart_position:m sin_angle1 sin_angle2 cos_angle1 cos_angle2 "
    "cart_velocity:m/s speed1:rad/s speed2:rad/s cart_constraint:N"
)
_REACHER = (
    "cos_angle1 cos_angle2 sin_angle1 sin_angle2 target_x:m target_y:m "
    "speed1:rad/s speed2:rad/s offset_x:m offset_y:m"
)
_ARM = "shoulder_pan shoulder_lift shoulder_roll elbow forearm_roll wrist_flex wrist_roll"
_PUSHER = f"{_angles(_ARM)} {_speeds(_ARM)} {_each('tip object goal', '{0}_x:m {0}_y:m {0}_z:m')}"
_ROTORS = "tip rotor1 rotor2"
_SWIMMER = f"{_angles(_ROTORS)} vx:m/s vy:m/s {_speeds(_ROTORS)}"
_ANT = _free_body(_each("1 2 3 4", "hip{0} ankle{0}"))
_LIMBS = (
    f"{_each('right left', '{0}_hip_x {0}_hip_z {0}_hip_y {0}_knee')} "
    f"{_each('right left', '{0}_shoulder1 {0}_shoulder2 {0}_elbow')}"
)
_HUMAN = _free_body(f"abdomen_z abdomen_y abdomen_x {_LIMBS}")
_HUMANOID = _Names(
    (
        _HUMAN,
        f"{_HUMAN} {_numbered(inertia=140, body_velocity=84, actuator=23, contact=84)}",
        f"{_HUMAN} {_numbered(inertia=130, body_velocity=78, actuator=17, contact=78)}",
    ),
    outputs=_torques(f"abdomen_y abdomen_z abdomen_x {_LIMBS}"),
)

# By the name of the environment's class.
_NAMES = {
    "CartPoleEnv": _Names(
        ("cart_position:m cart_velocity:m/s pole_angle:rad pole_angular_velocity:rad/s",),
        "push_left push_right",
    ),
    "MountainCarEnv": _Names((_CAR,), "push_left coast push_right"),
    "Continuous_MountainCarEnv": _Names((_CAR,), outputs="force"),
    "AcrobotEnv": _Names(
        ("cos_angle1 sin_angle1 cos_angle2 sin_angle2 speed1:rad/s speed2:rad/s",),
        "torque_negative no_torque torque_positive",
    ),
    "PendulumEnv": _Names(("cos_angle sin_angle speed:rad/s",), outputs="torque:N·m"),
    "LunarLander": _Names(
        (_LANDER,), "do_nothing fire_left fire_main fire_right", "main_engine side_engines"
    ),
    "BipedalWalker": _Names((_WALKER,), outputs=_torques("hip1 knee1 hip2 knee2")),
    "FrozenLakeEnv": _Names((), "left down right up"),
    "CliffWalkingEnv": _Names((), "up right down left"),
    "TaxiEnv": _Names(
        (f"taxi_row taxi_column passenger={_STANDS},in_taxi destination={_STANDS}",),
        "south north east west pick_up drop_off",
    ),
    "InvertedPendulumEnv": _Names(
        ("cart_position:m pole_angle:rad cart_velocity:m/s pole_angular_velocity:rad/s",),
        outputs="force",
    ),
    "InvertedDoublePendulumEnv": _Names(
        (_DOUBLE_POLE, f"{_DOUBLE_POLE} hinge1_constraint:N·m hinge2_constraint:N·m"),
        outputs="force",
    ),
    "ReacherEnv": _Names((_REACHER, f"{_REACHER} offset_z:m"), outputs="torque1 torque2"),
    "PusherEnv": _Names((_PUSHER,), outputs=_torques(_ARM)),
    "SwimmerEnv": _Names((_SWIMMER, f"x:m y:m {_SWIMMER}"), outputs=_torques("rotor1 rotor2")),
    "HopperEnv": _planar_body("thigh leg foot"),
    "Walker2dEnv": _planar_body(_each("right left", "{0}_thigh {0}_leg {0}_foot")),
    # Its vertical joint reads 0 where the torso starts, 0.7 m above the ground.
    "HalfCheetahEnv": _planar_body(
        _each("back front", "{0}_thigh {0}_shin {0}_foot"), "height_from_start"
    ),
    "AntEnv": _Names(
        (_ANT, f"{_ANT} {_numbered(contact=78)}", f"{_ANT} {_numbered(contact=84)}"),
        outputs=_torques(_each("4 1 2 3", "hip{0} ankle{0}")),
    ),
    "HumanoidEnv": _HUMANOID,
    "HumanoidStandupEnv": _HUMANOID,
}


def with_known_names(task: Task, env: object) -> Task:
    """The task with the names of ``env``, if it is one of Gymnasium's in its usual form."""
    kind = type(env)
    if not kind.__module__.startswith("gymnasium.envs."):
        return task
    return _with_names_of_class(task, kind.__name__)


def with_names_of_id(task: Task, name: str) -> Task:
    """The same from a registered id, for a task whose simulator is not installed."""
    import gymnasium as gym

    return _with_names_of_class(task, str(gym.spec(name).entry_point).rpartition(":")[2])


def _with_names_of_class(task: Task, name: str) -> Task:
    """A list of another length than the task's is passed over."""
    names = _NAMES.get(name, _Names(()))
    for words in names.features:
        task, _ = with_metadata_names(task, {"feature_names": _entries(words)})
    words = names.actions if isinstance(task.outputs[0], Choice) else names.outputs
    return with_metadata_names(task, {"action_names": _entries(words)})[0]


def _entries(words: str) -> list[object]:
    entries: list[object] = []
    for word in words.split():
        name, _, values = word.partition("=")
        name, colon, unit = name.partition(":")
        entries.append(
            {name: values.split(",")} if values else name + colon + unit.replace("_", " ")
        )
    return entries
