"""CPU time of `shapline extract` with its defaults on one worker, beside an earlier release.

    python benchmarks/against_release.py ZOO [--commit fc93981] [--seeds 0 1 2]

ZOO is a copy of rl-trained-agents. The time is that of the whole process and its children.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
AGENTS = ("ppo/LunarLander-v2_1", "sac/Pendulum-v1_1", "dqn/Acrobot-v1_1")
PACKAGES = ("assets", "cli", "engine", "gui")
LAUNCH = "import sys; from shapline.cli import main; sys.exit(main())"


def unpacked(commit: str, folder: Path) -> Path:
    """A folder from which that commit's `shapline` can be imported."""
    (package := folder / commit / "shapline").mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit, *PACKAGES], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=package, check=True)
    (package / "__init__.py").touch()
    subprocess.run([sys.executable, "-m", "compileall", "-q", package], check=True)
    return package.parent


def extracted(code: Path, agent: Path, seed: int) -> tuple[float, dict]:
    options = ["extract", agent, "--workers", "1", "--seed", str(seed), "--json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.check_output(
        [sys.executable, "-c", LAUNCH, *options],
        cwd=code,
        env=os.environ | {"PYTHONPATH": str(code)},
        stderr=subprocess.DEVNULL,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), json.loads(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("zoo", type=Path)
    parser.add_argument("--commit", default="fc93981")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    given = parser.parse_args()
    print("Agent | Code | Seed | CPU | Steps | Agent's return | Rule's | Terms")
    with tempfile.TemporaryDirectory() as folder:
        codes = [unpacked(commit, Path(folder)) for commit in (given.commit, "HEAD")]
        for agent, seed, code in ((a, s, c) for a in AGENTS for s in given.seeds for c in codes):
            seconds, found = extracted(code, given.zoo.resolve() / agent, seed)
            theirs, ours = found["agent_return"]["mean"], found["rule_return"]["mean"]
            print(
                f"{agent} | {code.name} | {seed} | {seconds:.1f} s | {found['env_steps']:,} | "
                f"{theirs:.1f} | {ours:.1f} | {found['terms']}",
                flush=True,
            )


if __name__ == "__main__":
    main()
