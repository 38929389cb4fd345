from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

File = Annotated[Path, "File"]


@dataclass
class Named:
    name: str


@dataclass
class Size(Named):
    bytes: int
