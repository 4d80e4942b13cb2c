"""Readers for the forms that the manifests and lock files of several ecosystems share."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ob1bot.core.compat import re, tomllib

# The names of targets and scripts that are checks, whether or not a check runs them.
CHECK_NAME = r"[\w:-]*(test|lint|check|type|format|fmt|verify|cover)[\w:-]*|ci"
# A name and its versions, as in `requests[socks] >=2, <3`.
REQUIREMENT = r"(?m)([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\])? *\(?((?:[<>=~!]=|[<>])[^;#\"'\n\\]*|$)"
_DEPENDENCY_KEY = r"(?i)dependenc|requires|overrides|resolutions|\.sources?\b|^patch\."
_VERSION_KEY = (
    r"(?i)(?:^|\.)(?:[\w-]*dependencies|[\w-]*packages|overrides|resolutions)\.(.+?)(?:\.version)?$"
)
_LITERAL = r"""(?:"[^"\n$#\\]*"|'[^'\n\\]*')"""


class KeyedFormat(NamedTuple):
    """JSON or TOML. Each method takes a file's text, and raises ValueError if that does not parse."""

    parse: Callable[[str], Any]

    def values(self, source: str) -> Iterator[tuple[str, Any]]:
        """Each value under its dotted key."""
        return _leaves("", self.parse(source) if source.strip() else {})

    def matching(self, source: str, keys: str) -> dict[str, Any]:
        """For `GuardFacts.check_settings`: the values whose keys start with that pattern."""
        return {f"`{key}`": value for key, value in self.values(source) if re.match(keys, key)}

    def dependencies(self, source: str) -> dict[str, Any]:
        return {key: value for key, value in self.values(source) if re.search(_DEPENDENCY_KEY, key)}

    def entries(self, source: str) -> Iterator[str]:
        for key, value in self.dependencies(source).items():
            yield from map(str, value) if isinstance(value, list) else [f"{key} {value}"]

    def versions(self, source: str) -> Iterator[tuple[str, str]]:
        for key, value in self.values(source):
            if isinstance(value, list) and re.search("dependenc|requires", key):
                yield from re.findall(REQUIREMENT, "\n".join(map(str, value)))
            elif isinstance(value, str) and (found := re.search(_VERSION_KEY, key)):
                yield found[1], value

    def install_code(self, source: str) -> dict[str, Any]:
        return {key: value for key, value in self.values(source) if _runs_something(key)}

    def commands(self, source: str) -> Iterator[str]:
        for key, value in self.values(source):
            if re.search(r"^scripts\.|^tool\.(?!poetry).*(scripts|tasks|commands)|^env.*commands", key):
                for command in value if isinstance(value, list) else [value]:
                    yield " ".join(map(str, command)) if isinstance(command, list) else str(command)


JSON = KeyedFormat(json.loads)
TOML = KeyedFormat(tomllib.loads)


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}" if key else name, inner)
    elif key == "bin" and isinstance(value, list):
        for target in value:
            yield from _leaves(key, target)
    else:
        yield key, value


def _runs_something(key: str) -> bool:
    # What follows `devDependencies` is a package's name, such as typescript.
    table = re.split(r"(?i)dependenc|require|overrides|resolutions", key)[0]
    return bool(re.search(r"(?i)script|command|hook|task|backend|build$", table))


def ini_sections(source: str) -> dict[str, dict[str, str]]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(source)
    except configparser.Error as error:
        raise ValueError(str(error)) from error
    return {name: dict(section) for name, section in parser.items()}


def toml_lock_versions(source: str) -> list[tuple[str, str]]:
    packages = tomllib.loads(source)["package"]
    return [(str(package["name"]), str(package.get("version", ""))) for package in packages]


def json_lock_versions(source: str) -> Iterator[tuple[str, str]]:
    for key, value in JSON.values(source):
        if found := re.fullmatch(r"(?:.*node_modules/|(?:dependencies|default|develop)\.)(.+)\.version", key):
            yield found[1], str(value)


def versions_matching(pattern: str) -> Callable[[str], list[tuple[str, str]]]:
    """A reader for a file in which the pattern's two groups find each name and version."""
    return lambda source: re.findall(pattern, re.sub(r"(?m)^\s*(#|//).*", "", source))


def package_name(written: str) -> str:
    """In the one spelling that package indexes give it."""
    return re.sub(r"[-_.]+", "-", written).lower()


def uncommented_lines(source: str) -> list[str]:
    return [line.partition("#")[0] for line in source.split("\n")]


def without_versions(text: str) -> str:
    return re.sub(r"\d+(?:\.\d+)+", "", text)


def code_besides(keywords: str) -> Callable[[str], list[str]]:
    """For a manifest that is a program: its lines, but for those that give only literals to a keyword."""
    arguments = rf"(?:[ (),}}]|{_LITERAL}|\w+:|:\w+|libs\.[\w.]+|platform|version|true|false)*+"

    def read(source: str) -> list[str]:
        lines = filter(None, map(str.strip, source.splitlines()))
        return [
            without_versions(line) for line in lines if not re.fullmatch(f"(?:{keywords}){arguments}", line)
        ]

    return read


def braced_blocks(opener: str, source: str) -> list[str]:
    """Each match of `opener` without its spacing. One that ends with a brace goes on to where that closes."""
    blocks = []
    for match in re.finditer(opener, source):
        end, depth = match.end(), int(match[0].endswith("{"))
        while depth and end < len(source):
            depth += (source[end] == "{") - (source[end] == "}")
            end += 1
        blocks.append("".join(source[match.start() : end].split()))
    return blocks
