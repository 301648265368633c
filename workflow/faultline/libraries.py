"""The installed versions of the libraries that some code imports."""

import platform
import re
import sys
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from functools import cache
from importlib import metadata
from pathlib import Path

from faultline.digests import stamp

# What a library loads whenever it is installed, without requiring it.
_PLUGINS = {
    "pydicom": (
        "numpy", "pillow", "pyjpegls", "pylibjpeg", "pylibjpeg-libjpeg", "pylibjpeg-openjpeg",
        "pylibjpeg-rle", "python-gdcm",
    ),
}  # fmt: skip
# For the provenance. onnxruntime's builds go by several names.
_RECORDED = (
    "faultline", "matplotlib", "numpy", "onnx", "onnxruntime*", "pandas", "pillow", "pydicom",
    "scikit-learn", "scipy", "seaborn", "snakemake", "soundfile", "tokenizers",
)  # fmt: skip


def installation_stamps() -> list[str]:
    """They differ once a library is installed, upgraded or removed, and cost little to take."""
    records = (record for folder in sys.path for record in Path(folder).glob("*.*-info"))
    return sorted(f"{record} {stamp(record)} {stamp(record / 'METADATA')}" for record in records)


@cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _normalised(library: str) -> str:
    return re.sub(r"[-_.]+", "-", library).lower()


@cache
def _version_and_requirements(library: str) -> tuple[str, list[str]]:
    """The version is blank where it is not installed."""
    try:
        installed = metadata.distribution(library)
    except metadata.PackageNotFoundError:
        return "", []
    required = [line for line in installed.requires or [] if not re.search(r"\bextra *==", line)]
    names = [_normalised(re.split(r"[^\w.-]", line)[0]) for line in required]
    return installed.version, [*names, *_PLUGINS.get(library, ())]


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    """Of the libraries that provide these importable packages, and of all that they require."""
    waiting = [_normalised(name) for package in packages for name in _providers().get(package, [])]
    versions: dict[str, str] = {}
    while waiting:
        library = waiting.pop()
        if library not in versions:
            versions[library], required = _version_and_requirements(library)
            waiting += required
    return dict(sorted(versions.items()))


def recorded_versions() -> dict[str, str]:
    """Of Python, and of those of the main libraries that are installed."""
    installed = {_normalised(library.name) for library in metadata.distributions()}
    names = [name for name in installed if any(fnmatch(name, wanted) for wanted in _RECORDED)]
    versions = {name: metadata.version(name) for name in sorted(names)}
    return {"python": platform.python_version()} | versions
