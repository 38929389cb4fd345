from importlib import resources

__all__ = ["greeting"]


def greeting() -> str:
    return resources.files("lab").joinpath("greeting.txt").read_text()


def helper(unannotated): ...
