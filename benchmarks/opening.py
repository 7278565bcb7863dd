"""How long one network takes to open from each format, beside its Stable-Baselines3 file.

python benchmarks/opening.py [--repeats 5]

Each opening is a new process that imports Shapline and loads the agent in its environment. The
activation is given, so no trial episode is played. It needs the dev extra, to write the files.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

ENVIRONMENT = "CartPole-v1"
OPEN = """
import sys
from shapline.engine import load
source, env, activation = sys.argv[1:]
load(source, env=env, activation=activation or None)
assert not {"torch", "keras", "tensorflow"} & set(sys.modules), "a framework was imported"
"""
Case = tuple[Path, str, str]


def written(folder: Path) -> dict[str, Case]:
    """Each format's file, environment and activation. SB3's comes first."""
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    import torch
    from safetensors.torch import save_file
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", ENVIRONMENT, seed=0, device="cpu")
    actor = torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    hidden = [keras.layers.Dense(64, "tanh") for _ in range(2)]
    twin = keras.Sequential([keras.Input((4,)), *hidden, keras.layers.Dense(2)])
    writers = {
        "Stable-Baselines3": ("a.zip", "", model.save),
        "policy.save()": ("a.pth", "", model.policy.save),
        "State dict": ("a.pth", "tanh", lambda path: torch.save(actor.state_dict(), path)),
        "Whole module": ("a.pt", "", lambda path: torch.save(actor, path)),
        "TorchScript": ("a.pt", "", torch.jit.script(actor).save),
        "safetensors": ("a.safetensors", "tanh", lambda path: save_file(actor.state_dict(), path)),
        "Keras .keras": ("a.keras", "", twin.save),
        "Keras .h5": ("a.h5", "", twin.save),
        "Q-table": ("a.npy", "", lambda path: np.save(path, np.eye(16, 4))),
    }
    cases = {}
    for place, (label, (name, activation, write)) in enumerate(writers.items()):
        path = folder / str(place) / "run" / name
        path.parent.mkdir(parents=True)
        write(str(path))
        cases[label] = path, "FrozenLake-v1" if label == "Q-table" else ENVIRONMENT, activation
    return cases


def timed(case: Case) -> tuple[float, float]:
    """Seconds on the clock, and of the processor in the process and its workers."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-P", "-c", OPEN, *map(str, case)], check=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        cases = written(Path(folder))
        runs = [{label: timed(case) for label, case in cases.items()} for _ in range(repeats)]
    medians = {
        label: [statistics.median(run[label][i] for run in runs) for i in (0, 1)] for label in cases
    }
    usual = medians["Stable-Baselines3"]
    print(f"Medians of {repeats} openings. The target is under 2×.")
    print(f"{'':18}{'Clock':>15}{'Processor':>15}")
    for label, seconds in medians.items():
        pairs = zip(seconds, usual, strict=True)
        print(f"{label:18}" + "".join(f"{own:7.2f} s{own / sb3:5.1f}×" for own, sb3 in pairs))


if __name__ == "__main__":
    main()
