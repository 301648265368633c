from pathlib import Path

from faultline.demo.digits import write_demo


def make_demo_data(table: Path, images: Path) -> None:
    write_demo(table, images)
