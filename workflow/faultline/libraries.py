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
        "numpy",
        "pillow",
        "pyjpegls",
        "pylibjpeg",
        "pylibjpeg-libjpeg",
        "pylibjpeg-openjpeg",
        "pylibjpeg-rle",
        "python-gdcm",
    ),
}
# For the provenance. onnxruntime's builds go by several names.
_RECORDED = (
    "faultline",
    "matplotlib",
    "numpy",
    "onnx",
    "onnxruntime*",
    "pandas",
    "pillow",
    "pydicom",
    "scikit-learn",
    "scipy",
    "snakemake",
    "soundfile",
    "tokenizers",
)


def installation_stamps() -> list[str]:
    """Cheap stamps that change once a library is installed, upgraded or removed."""
    records = (record for folder in sys.path for record in Path(folder).glob("*.*-info"))
    return sorted(f"{record} {stamp(record)} {stamp(record / 'METADATA')}" for record in records)


@cache
def _providers() -> Mapping[str, list[str]]:
    """The libraries that provide each importable package."""
    return metadata.packages_distributions()


def _normalised(library: str) -> str:
    return re.sub(r"[-_.]+", "-", library).lower()


@cache
def _version_and_requirements(library: str) -> tuple[str, list[str]]:
    """A library's version, blank if it is not installed, and the libraries that it loads."""
    try:
        installed = metadata.distribution(library)
    except metadata.PackageNotFoundError:
        return "", []
    required = [line for line in installed.requires or [] if not re.search(r"\bextra *==", line)]
    names = [_normalised(re.split(r"[^\w.-]", line)[0]) for line in required]
    return installed.version, [*names, *_PLUGINS.get(library, ())]


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    """The versions of the libraries behind these importable packages, and of all they require."""
    pending = [_normalised(name) for package in packages for name in _providers().get(package, [])]
    versions: dict[str, str] = {}
    while pending:
        library = pending.pop()
        if library not in versions:
            versions[library], required = _version_and_requirements(library)
            pending += required
    return dict(sorted(versions.items()))


def recorded_versions() -> dict[str, str]:
    """The versions of Python and of the main libraries that are installed."""
    installed = {_normalised(library.name) for library in metadata.distributions()}
    names = [name for name in installed if any(fnmatch(name, wanted) for wanted in _RECORDED)]
    versions = {name: metadata.version(name) for name in sorted(names)}
    return {"python": platform.python_version()} | versions
