"""The software that a result depends on, for whoever repeats it."""

import platform
from contextlib import suppress

Versions = tuple[tuple[str, str], ...]

_PACKAGES = ("shapline", "gymnasium", "numpy", "scipy", "scikit-learn", "box2d", "mujoco")


def installed_versions() -> Versions:
    """Pairs of a name and a version, as of now."""
    from importlib.metadata import PackageNotFoundError, version  # Slow to import.

    found = []
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found.append((package, version(package)))
    system = (platform.system(), platform.machine())
    return (*found, ("Python", platform.python_version()), system)
