"""Trains the example agents again, and bundles them in this folder.

    python assets/agents/rebuild.py                     # all of them
    python assets/agents/rebuild.py ppo-CartPole-v1     # only these
    python assets/agents/rebuild.py --trained FOLDER    # only bundle FOLDER/NAME.zip

A bundled file still loads in Stable-Baselines3, and its shapline.json gives its command.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import torch

from shapline.engine.core.files import atomic_write

# Each is trained with its preset and this seed.
SEEDS = {
    "ppo-CartPole-v1": 0,
    "dqn-CartPole-v1": 0,
    "a2c-CartPole-v1": 0,
    "ppo-MountainCar-v0": 0,
    "dqn-MountainCar-v0": 0,
    "a2c-MountainCar-v0": 0,
    "ppo-Acrobot-v1": 0,
    "ppo-LunarLander-v3": 0,
    "ppo-PumpStation-v0": 0,
    "sac-Pendulum-v1": 0,
}

_RECENT_HISTORY = ("ep_info_buffer", "ep_success_buffer", "_last_obs", "_last_episode_starts")


def train(name: str, path: Path) -> None:
    algorithm, environment = name.split("-", 1)
    program = Path(__file__).parents[2] / "main.py"
    arguments = ["train", environment, "--algo", algorithm, "--seed", str(SEEDS[name])]
    subprocess.run([sys.executable, program, *arguments, "-o", path], check=True)


def bundle(trained: Path, target: Path) -> None:
    """Copy an agent, compressed, without what only further training would need."""
    with (
        zipfile.ZipFile(trained) as source,
        atomic_write(target) as stream,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        for member in source.namelist():
            if member != "system_info.txt":
                contents = _stripped(member, source.read(member))
                archive.writestr(zipfile.ZipInfo(member), contents, zipfile.ZIP_DEFLATED, 9)


def _stripped(member: str, contents: bytes) -> bytes:
    if member == "data":
        return json.dumps(json.loads(contents) | dict.fromkeys(_RECENT_HISTORY), indent=1).encode()
    if member.endswith("optimizer.pth"):
        return _saved(_loaded(contents) | {"state": {}})
    if member == "policy.pth":
        # A target network becomes a second name for its original, which torch stores once.
        weights = _loaded(contents)
        for name in weights:
            weights[name] = weights[name.replace("_target.", ".")]
        return _saved(weights)
    return contents


def _loaded(contents: bytes) -> dict[str, Any]:
    return torch.load(io.BytesIO(contents), weights_only=True)


def _saved(tensors: dict[str, Any]) -> bytes:
    stream = io.BytesIO()
    torch.save(tensors, stream)
    return stream.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SEEDS))
    parser.add_argument("--trained", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SEEDS):
        parser.error(f"there is no example {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names or SEEDS:
            trained = Path(arguments.trained or scratch, f"{name}.zip")
            if not arguments.trained:
                train(name, trained)
            bundle(trained, Path(__file__).with_name(trained.name))


if __name__ == "__main__":
    main()
