"""Takes the imports out of a file's code, and tells whether its names still stand for the same things."""

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from posixpath import basename, dirname, join, normpath, splitext

from ob1bot.checks.syntax import PARSE_ERRORS, Definition, Function, parse_python, walk_outside
from ob1bot.ecosystems import ALL, one_of
from ob1bot.ecosystems.node import SCRIPT_ENDINGS
from ob1bot.fix.guards.check_setup import CheckSetup
from ob1bot.fix.guards.code.tokens import LINE_END, Brackets, Item, flat, line_end, split_at
from ob1bot.git.files import text_of

_STANDS_FOR_FOLDER = re.compile(r"(__init__|index|mod)\.\w+|.*\.go")
_REEXPORTS_ALL = re.compile(r"(import|export) \*|::\*|__getattr__")
_BACKPORTS = ("mock", "typing_extensions", "unittest2", "six", "backports", "pathlib2")
_HOOK = one_of(*ALL.guards.module_hooks, flags=re.IGNORECASE)
Import = ast.Import | ast.ImportFrom
# The start of a key for an import that is there for its effect, or for all of a module's names.
FOR_EFFECT, ALL_NAMES = "<effect>", "<all>"
_SCRIPT_IMPORT = re.compile(
    r'import (?:type )?(?:(?P<names>[^"(]*) from )?"(?P<module>[^"]*)"'
    r'|(?:const|let|var) (?P<required>[^="]*) = require \( "(?P<file>[^"]*)" \)'
)
_KEYWORDS = {".go": "import", ".rs": "use", ".java": "import", ".kt": "import", ".cs": "using", ".php": "use"}


@dataclass(frozen=True)
class ImportSource:
    # With slashes, and without an ending.
    module: str
    # None for the module itself.
    item: str | None = None


Imports = Mapping[str, ImportSource]
Bindings = list[tuple[str, ImportSource]]


@dataclass
class ProjectModules:
    """The project's modules before a patch, which touches the files `patched`."""

    setup: CheckSetup
    patched: Collection[str]

    def keep_meaning(self, old: Imports, new: Imports, used: Set[str]) -> bool:
        """Each used name has its old origin, or had none that could be loaded."""
        for name in used:
            before, after = old.get(name), new.get(name)
            if before == after:
                continue
            if after is None or self._is_from_patch(after):
                return False
            if before is None and after.item not in (name, None):
                return False
            if before is not None and not self._has_moved(before, after):
                return False
        return True

    def test_files(self, origin: ImportSource) -> list[str]:
        """The module's files, if it is one of the project's tests or their helpers."""
        return [path for path in self._files(origin.module) if self.setup.is_test(path)]

    def definitions_in_tests(self, origin: ImportSource) -> list[Definition] | None:
        """What such a module defines under the imported name. None if it does not parse."""
        sources = (self.setup.files.read(path) for path in self.test_files(origin) if path.endswith(".py"))
        try:
            statements = [each for source in sources for each in parse_python(source or b"").body]
        except PARSE_ERRORS:
            return None
        nodes = walk_outside(statements, Definition)
        return [node for node in nodes if isinstance(node, Definition) and node.name == origin.item]

    def _has_moved(self, before: ImportSource, after: ImportSource) -> bool:
        if (before.item or basename(before.module)) != (after.item or basename(after.module)):
            return False
        if self._provides(after):
            # A test's helper must not come to stand in for the project's own code.
            moves_into_tests = self.test_files(after) and not self.test_files(before)
            return not self._provides(before) and not moves_into_tests
        if self._files(before.module) or self._files(after.module):
            return False
        old_top, new_top = (origin.module.partition("/")[0] for origin in (before, after))
        was_standard = old_top in sys.stdlib_module_names or old_top in _BACKPORTS
        return old_top == new_top or (was_standard and new_top in sys.stdlib_module_names)

    def _provides(self, origin: ImportSource) -> bool:
        texts = [text_of(self.setup.files, path) for path in self._files(origin.module)]
        if origin.item is None:
            return bool(texts)
        word = re.compile(rf"\b{re.escape(origin.item)}\b")
        is_named = any(word.search(text) or _REEXPORTS_ALL.search(text) for text in texts)
        return is_named or bool(self._files(f"{origin.module}/{origin.item}"))

    def _is_from_patch(self, origin: ImportSource) -> bool:
        """Whether the patch brings its own replacement for the name."""
        modules = (origin.module, f"{origin.module}/{origin.item}")
        is_patched = any(_holds(path, module) for path in self.patched for module in modules)
        return is_patched and not self._provides(origin)

    def _files(self, module: str) -> list[str]:
        name = basename(module)
        return [path for path in self.setup.paths if name in path and _holds(path, module)]


def _holds(path: str, module: str) -> bool:
    places = [splitext(path)[0]]
    if _STANDS_FOR_FOLDER.fullmatch(basename(path)):
        places.append(dirname(path))
    return any(f"/{place}".endswith(f"/{module}") for place in places)


class PythonImports:
    """Construct it from a tree without annotations, so that a name used only there counts as unused."""

    def __init__(self, path: str, tree: ast.Module) -> None:
        self._path = path
        nodes = list(ast.walk(tree))
        self.used = {node.id for node in nodes if isinstance(node, ast.Name)}
        # A fixture is asked for by an argument's name, or by a string.
        self._requested = {node.arg for node in nodes if isinstance(node, ast.arg)}
        self._requested |= {
            it.value for it in nodes if isinstance(it, ast.Constant) and isinstance(it.value, str)
        }
        origins = defaultdict(set)
        for node in nodes:
            if isinstance(node, Import):
                for name, origin in self._bound(node):
                    origins[name].add(origin)
        self.stars = origins.pop("*", set())
        # Which of several bindings holds depends on their places.
        self._bound_twice = {name for name, found in origins.items() if len(found) > 1} | _defined(tree)
        self.origins: dict[str, ImportSource] = {}
        if not all(isinstance(statement, Import) for statement in tree.body):
            self._take_from(tree, may_be_tested=False)

    def keep_meaning_in(self, new: "PythonImports", source: str, modules: ProjectModules) -> bool:
        """`source` is the new module's text."""
        old = dict(self.origins)
        added = {name: origin for name, origin in new.origins.items() if name not in old}
        if new.stars - self.stars or any(modules.test_files(star) for star in self.stars - new.stars):
            return False
        for name, origin in added.items():
            if len(re.findall(rf"\b{name}\b", source)) < 2 and origin.module != "__future__":
                return False
            if ImportSource(origin.module, "*") in self.stars and origin.item == name:
                old[name] = origin
            elif name in new.used and (hasattr(builtins, name) or (self.stars and origin.item)):
                return False
        if self.stars - new.stars and not added:
            return False
        needed = {
            name for side in (self, new) for name in side.used | side.tests(modules) | side.fixtures(modules)
        }
        return modules.keep_meaning(old, new.origins, needed)

    def tests(self, modules: ProjectModules) -> set[str]:
        """Imported tests, which the runner finds although no code names them."""
        return {
            name
            for name, origin in self._unused_items().items()
            if any(map(_holds_test, modules.definitions_in_tests(origin) or ()))
        }

    def fixtures(self, modules: ProjectModules) -> set[str]:
        """Imported fixtures and hooks, of which the same holds."""
        marker = "fixture" if self._path.endswith(ALL.files.test_setup_names) else "autouse"
        found = set()
        for name, origin in self._unused_items().items():
            if origin.module.split("/")[0] in sys.stdlib_module_names:
                continue
            definitions = modules.definitions_in_tests(origin)
            may_be_automatic = definitions is None or any(_is_marked(each, marker) for each in definitions)
            if may_be_automatic or name in self._requested or _HOOK.match(name):
                found.add(name)
        return found

    def _unused_items(self) -> Imports:
        return {
            name: origin for name, origin in self.origins.items() if origin.item and name not in self.used
        }

    def _take_from(self, node: ast.AST, may_be_tested: bool) -> None:
        """`may_be_tested` holds where an import that nothing uses may be the very thing that is tested."""
        if isinstance(node, Function):
            may_be_tested = not any(isinstance(inner, ast.Assert | ast.Call) for inner in ast.walk(node))
        may_be_tested |= isinstance(node, ast.Try | ast.With | ast.If)
        blocks = [value for _, value in ast.iter_fields(node) if isinstance(value, list)]
        for block in blocks:
            for child in list(block):
                if isinstance(child, Import):
                    self._take(child, block, may_be_tested)
                elif isinstance(child, ast.stmt | ast.ExceptHandler):
                    self._take_from(child, may_be_tested)

    def _take(self, statement: Import, block: list[ast.stmt], may_be_tested: bool) -> None:
        kept = []
        for alias, (name, origin) in zip(statement.names, self._bound(statement), strict=True):
            if name in self._bound_twice or (may_be_tested and name not in self.used):
                kept.append(alias)
            elif name != "*":
                self.origins[name] = origin
        statement.names = sorted(kept, key=lambda alias: alias.name)
        if not kept:
            block.remove(statement)

    def _bound(self, statement: Import) -> Iterator[tuple[str, ImportSource]]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, ImportSource(module.replace(".", "/"))
            else:
                module = (statement.module or "").replace(".", "/")
                if statement.level:
                    module = normpath(join(dirname(self._path), *[".."] * (statement.level - 1), module))
                yield alias.asname or alias.name, ImportSource(module, alias.name)


def _holds_test(definition: Definition) -> bool:
    members = definition.body if isinstance(definition, ast.ClassDef) else [definition]
    nodes = walk_outside(members, Function)
    return any(isinstance(node, Function) and node.name.startswith("test") for node in nodes)


def _is_marked(definition: Definition, marker: str) -> bool:
    return any(marker in ast.unparse(decorator) for decorator in definition.decorator_list)


def _defined(tree: ast.Module) -> set[str]:
    """The names that the top of a module binds other than by an import."""
    names = set()
    for node in walk_outside(tree.body, Definition):
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def take_imports(path: str, items: list[Item]) -> dict[str, ImportSource]:
    """Takes them out of nested tokens, in place. Raises ValueError if a name has two origins."""
    found: dict[str, ImportSource] = {}
    for name, origin in _take_statements(path, items):
        if found.setdefault(name, origin) != origin:
            raise ValueError(f"{name} is imported twice")
    return found


def _take_statements(path: str, items: list[Item]) -> Bindings:
    taken: Bindings = []
    start = 0
    while start < len(items):
        end = line_end(items, start)
        statement = items[start:end]
        before = next((each for each in reversed(items[:start]) if each != LINE_END), None)
        # An attribute in front belongs to the import, and would pass to whatever follows it.
        has_attribute = isinstance(before, Brackets) and before.opener == "[" and path.endswith(".rs")
        if statement and not has_attribute and (bindings := _bindings(path, statement)) is not None:
            taken += bindings
            del items[start : end + 1]
            continue
        for item in statement:
            if isinstance(item, Brackets) and path.endswith(".rs"):
                taken += _take_statements(path, item.items)
        start = end + 1
    return taken


def _bindings(path: str, statement: Sequence[Item]) -> Bindings | None:
    if path.endswith(SCRIPT_ENDINGS):
        is_likely = statement[0] in ("import", "const", "let", "var")
        match = _SCRIPT_IMPORT.fullmatch(" ".join(flat(statement))) if is_likely else None
        return list(_in_script(path, match)) if match else None
    if statement[0] != _KEYWORDS.get(path[path.rfind(".") :]):
        return None
    if path.endswith(".go"):
        return list(_in_go(" ".join(flat(statement[1:]))))
    return list(_in_path([each for each in statement[1:] if each != "static"], [], path))


def _in_script(path: str, match: re.Match[str]) -> Iterator[tuple[str, ImportSource]]:
    module = (match["module"] or match["file"] or "").removeprefix("node:")
    if module.startswith("."):
        module = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", normpath(join(dirname(path), module)), count=1)
    if not (names := match["names"] or match["required"]):
        yield FOR_EFFECT + module, ImportSource(module)
        return
    whole, _, listed = names.partition("{")
    for name in re.findall(r"(?:\* as )?([\w$]+)", whole):
        yield name, ImportSource(module)
    for entry in listed.split(","):
        if words := re.findall(r"[\w$]+", entry.removeprefix(" type ")):
            yield words[-1], ImportSource(module, words[0])


def _in_go(listed: str) -> Iterator[tuple[str, ImportSource]]:
    for alias, module in re.findall(r'(?:([\w.]+) )?"([^"]*)"', listed):
        name = alias or basename(re.sub(r"[/.]v\d+$", "", module)).removeprefix("go-")
        yield (FOR_EFFECT + module if alias in ("_", ".") else name), ImportSource(module)


def _in_path(items: Sequence[Item], above: list[str], path: str) -> Iterator[tuple[str, ImportSource]]:
    """Such as `a::{b, c as d}` or `a.b.C`."""
    words = [each for each in items if isinstance(each, str) and re.fullmatch(r"\w+|\*", each)]
    if items and isinstance(group := items[-1], Brackets):
        for entry in split_at([item for item in group.items if item != LINE_END], ","):
            yield from _in_path(entry, above + words, path)
        return
    if not words:
        return
    alias = None
    if "as" in words:
        words, alias = words[:-2], words[-1]
    *module, item = above + [word for word in words if word != "self"]
    if item == "*" or path.endswith(".cs"):
        yield ALL_NAMES + "/".join([*module, item]), ImportSource("/".join(module))
    else:
        if module[:1] == ["crate"]:
            module = module[1:]
        yield alias or item, ImportSource("/".join(module) or "lib", item)
