from pathlib import Path

from faultline.models.hub import download


def download_file(name: str, file: Path) -> None:
    download(name, file)
