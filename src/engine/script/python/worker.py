"""Calls one function of a Python tool, inside its container.

Usage: worker.py CODE CONTRACT REPLY FILES REQUEST

The code is a folder that holds the tool's module or package.
The contract gives the shapes of the parameters and the result, as the host read them from the
annotations. The request is JSON, or the path of a file of it. Modules are imported only where they
are needed, because every call pays for them.
"""

import os
import sys

# The C half of `json`. The Python half imports `re`, which takes as long as starting Python does.
from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, TypeAlias

    # JSON from the host, or whatever a function gives. Shapes say what it is, at run time.
    Value: TypeAlias = Any

LONGEST_MESSAGE = 4000


class BadResult(Exception):
    """The function returned what its annotation does not allow."""


class Call:
    def __init__(self, records: "Value", paths: dict[str, str], files: str) -> None:
        self.records = records
        self.paths = paths
        self.files = files
        self.kept = 0

    def class_of(self, name: str) -> "Value":
        return getattr(imported(self.records[name]["module"]), name)

    def load(self, value: "Value", shape: "Value") -> "Value":
        """JSON, which the host has checked, to Python."""
        kind, of = shape["kind"], shape.get("of")
        if value is None or kind == "none":
            return None
        match kind:
            case "path" | "file":
                from pathlib import Path

                key = value if kind == "path" else "{kind}/{content}/{name}".format(**value)
                return Path(self.paths[key])
            case "optional":
                return self.load(value, of)
            case "list":
                return [self.load(item, of) for item in value]
            case "series":
                return tuple(self.load(item, of) for item in value)
            case "tuple":
                return tuple(map(self.load, value, of))
            case "dict":
                return {key: self.load(item, of) for key, item in value.items()}
            case "record":
                return self.load_record(value, of)
        return value

    def load_record(self, value: "Value", name: str) -> "Value":
        record = self.records[name]
        given = [it for it in record["fields"] if not (it["omissible"] and value[it["rex"]] is None)]
        fields = {it["python"]: self.load(value[it["rex"]], it["shape"]) for it in given}
        if record["is_dict"]:
            return fields
        declared = getattr(self.class_of(name), "__dataclass_fields__", {})
        late = {key: fields.pop(key) for key, it in declared.items() if key in fields and not it.init}
        instance = self.class_of(name)(**fields)
        for key, item in late.items():
            object.__setattr__(instance, key, item)
        return instance

    def dump(self, value: "Value", shape: "Value", place: str) -> str:
        """Python to JSON text, refusing what does not have the shape."""
        kind, of = shape["kind"], shape.get("of")
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            value = value.tolist()
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        match kind:
            case "optional":
                return "null" if value is None else self.dump(value, of, place)
            case "none" if value is None:
                return "[]"
            case "bool" if isinstance(value, bool):
                return "true" if value else "false"
            case "int" if is_number and isinstance(value, int):
                require(-(2**63) <= value < 2**63, f"{place} does not fit in 64 bits")
                return str(int(value))
            case "float" if is_number:
                require(abs(value) <= sys.float_info.max, f"{place} is not finite")
                return repr(float(value))
            case "str" if isinstance(value, str):
                return text(value, place)
            case "path" if isinstance(value, str | os.PathLike):
                return self.keep(os.fsdecode(value), place)
            case "file" if isinstance(value, str | os.PathLike):
                return self.keep_named(os.fsdecode(value), place)
            case "list" | "series" if isinstance(value, list | tuple):
                return self.dump_items(((item, of) for item in value), place)
            case "tuple" if isinstance(value, list | tuple):
                require(len(value) == len(of), f"{place} has {len(value)} items, and not {len(of)}")
                return self.dump_items(zip(value, of, strict=True), place)
            case "dict" if isinstance(value, dict):
                return entries(
                    {key: self.dump(it, of, f"{place}[{key!r}]") for key, it in value.items()}, place
                )
            case "record" if isinstance(value, dict if self.records[of]["is_dict"] else self.class_of(of)):
                return self.dump_record(value, self.records[of], place)
        expected = {"record": of, "series": "tuple", "path": "Path", "file": "Path", "none": "None"}
        raise BadResult(f"{place} must be {expected.get(kind, kind)}, and is {type(value).__name__}")

    def dump_items(self, items: "Iterable[tuple[Any, Any]]", place: str) -> str:
        dumped = (self.dump(item, shape, f"{place}[{index}]") for index, (item, shape) in enumerate(items))
        return f"[{','.join(dumped)}]"

    def dump_record(self, value: "Value", record: "Value", place: str) -> str:
        shapes = {it["python"]: it for it in record["fields"]}
        found = value
        if not record["is_dict"]:
            found = {name: getattr(value, name) for name in shapes if hasattr(value, name)}
        for name in found:
            require(name in shapes, f"{place} has the undeclared key {name!r}")
        for name, it in shapes.items():
            require(name in found or it["omissible"], f"{place} lacks {name!r}")
        dumped = {
            it["rex"]: self.dump(found.get(key), it["shape"], f"{place}.{key}") for key, it in shapes.items()
        }
        return entries(dumped, place)

    def keep(self, path: str, place: str) -> str:
        """Puts a file or folder among the outputs, and gives the name that the host knows it by."""
        self.kept += 1
        name = f"{self.kept:064x}"
        try:
            share(path, f"{self.files}/{name}")
        except OSError as error:
            raise BadResult(f"{place} is the path {path!r}, which cannot be stored: {error}") from None
        return f'"{name}"'

    def keep_named(self, path: str, place: str) -> str:
        from pathlib import Path

        content, given = self.keep(path, place), Path(path)
        name = given.resolve().name if given.name in ("", "..") else given.name
        kind = '"Tree"' if given.is_dir() else '"Blob"'
        return entries({"name": text(name, place), "content": content, "kind": kind}, place)


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise BadResult(complaint)


class Syntax:
    """The settings that `make_scanner` reads."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def parse(json: str) -> "Value":
    settings: Value = Syntax
    return make_scanner(settings)(json, 0)[0]


def entries(dumped: dict[str, str], place: str) -> str:
    return "{" + ",".join(f"{text(key, place)}:{value}" for key, value in dumped.items()) + "}"


def text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise BadResult(f"{place} has the key {value!r}, which is not a str")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadResult(f"{place} holds text that is not Unicode") from None
    return encode_basestring_ascii(value)


def share(source: str, target: str) -> None:
    """Copies a file or folder, by links where it can, so that it takes no more scratch space."""
    from pathlib import Path

    real = Path(source).resolve(strict=True)
    if real.is_dir():
        if Path(target).is_relative_to(real):
            raise OSError("it holds the job's own outputs; return a folder that the function made")
        Path(target).mkdir()
        for child in real.iterdir():
            share(str(child), f"{target}/{child.name}")
    elif not real.is_file():
        raise OSError(f"{source} is not a regular file")
    elif real.is_relative_to("/tmp"):
        Path(target).hardlink_to(real)
    else:
        import shutil

        shutil.copyfile(real, target)


def read(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read()


def imported(name: str) -> "Value":
    __import__(name)
    return sys.modules[name]


def call(code: str, contract: "Value", files: str, request: "Value") -> str:
    name = contract["module"]
    if name in sys.stdlib_module_names:
        raise ImportError(f"the package has the name of Python's own module `{name}`; rename it")
    # On the path, so that a process which `multiprocessing` spawns can import it too.
    sys.path.insert(0, code)
    sys.argv[:] = [name]
    module = imported(name)

    (arguments, paths), function = request, contract["function"]
    this = Call(contract["records"], paths, files)
    given = [
        (it, this.load(value, it["shape"])) for it, value in zip(function["params"], arguments, strict=True)
    ]
    by_place = [value for it, value in given if it["positional"]]
    by_name = {it["python"]: value for it, value in given if not it["positional"]}
    result = getattr(module, function["python"])(*by_place, **by_name)
    if hasattr(result, "__await__"):
        import asyncio

        result = asyncio.run(result)
    try:
        return this.dump(result, function["result"], "the result")
    except RecursionError:
        raise BadResult("the result holds itself, or is nested too deeply") from None


def complaint(error: BaseException, code: str) -> dict[str, object]:
    if isinstance(error, BadResult):
        print(error, file=sys.__stderr__)
        return {"bad_result": True, "message": str(error)}
    import traceback

    frames = traceback.walk_tb(error.__traceback__)
    places: list[tuple[str, int | None]] = [(frame.f_code.co_filename, line) for frame, line in frames]
    said = str(error)
    if isinstance(error, SyntaxError) and str(error.filename).startswith(f"{code}/"):
        places, said = [(str(error.filename), error.lineno)], error.msg
    own = [(file.removeprefix(f"{code}/"), line) for file, line in places if file.startswith(f"{code}/")]
    file, line = own[-1] if own else ("", None)
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename == __file__:
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace, file=sys.__stderr__)
    message = f"{type(error).__name__}: {said}" if said else type(error).__name__
    message = message[:LONGEST_MESSAGE].encode(errors="replace").decode()
    return {"bad_result": False, "message": message, "line": line, "file": file if "/" in file else None}


def main() -> int:
    code, contract, reply, files, request = sys.argv[1:]
    # What the function prints is a log. Standard error may be of any length, and standard output may not.
    os.dup2(2, 1)
    arguments = parse(read(request).decode() if request.startswith("/") else request)
    try:
        answer, status = call(code, parse(read(contract).decode()), files, arguments), 0
    except BaseException as error:
        import json

        answer, status = json.dumps(complaint(error, code)), 1
    with open(reply, "w", encoding="ascii") as file:  # noqa: PTH123
        file.write(answer)
    return status


if __name__ == "__main__":
    sys.exit(main())
