import multiprocessing
import os

from . import shapes
from .shapes.records import File


def measure(file: File) -> shapes.Size:
    return shapes.Size(file.name, len(file.read_bytes()))


def square(n: int) -> int:
    return n * n


def squares(numbers: list[int], token: str | None) -> list[int]:
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        return pool.map(square, numbers)


def granted() -> list[str]:  # rex-resources: memory=300M
    return [os.environ["REX_CPUS"], os.environ["REX_MEMORY_MB"]]
