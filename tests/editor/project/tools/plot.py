import pathlib

pathlib.Path(__file__).with_name("was-run").touch()


def area(points: int) -> float:
    """The area under the curve."""
    return points / 2
