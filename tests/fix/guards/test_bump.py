import pytest

from ob1bot.fix.guards.dependencies import undoes_bump
from ob1bot.git.files import FolderFiles
from ob1bot.git.patch import FileChange, FileState, Patch

FORMATS = {
    "requirements.txt": "other==3\r\nLib[extra]==V  # pinned\r\n",
    "requirements/dev.in": "lib~=V\n",
    "pyproject.toml": "[project]\ndependencies = [\"lib>=V; os_name == 'posix'\"]\n",
    "poetry/pyproject.toml": '[tool.poetry.dependencies]\nlib = "^V"\n',
    "uv.lock": '[[package]]\nname = "lib"\nversion = "V"\n',
    "package.json": '{"devDependencies": {"@scope/lib": "^V"}}',
    "package-lock.json": '{"packages": {"node_modules/lib": {"version": "V"}}}',
    "pnpm-lock.yaml": "packages:\n\n  '@scope/lib@V':\n    resolution: {}\n",
    "yarn.lock": 'lib@*:\n  version "V"\n',
    "Cargo.toml": '[dependencies]\nlib = { version = "V", features = ["a"] }\n',
    "Cargo.lock": '[[package]]\nname = "lib"\nversion = "V"\n',
    "go.mod": "module a\n\nrequire (\n\texample.invalid/lib vV // indirect\n)\n",
}


def reason(repo, path, base, bumped, patched):
    repo.write({path: base})
    change = FileChange(path, FileState(bumped.encode()), FileState(patched.encode()))
    return undoes_bump(Patch("", (change,)), FolderFiles(repo.root))


@pytest.mark.parametrize("path", FORMATS)
def test_only_going_back_down_undoes_a_bump(repo, path):
    def moves(*versions):
        return reason(repo, path, *(FORMATS[path].replace("V", it) for it in versions))

    assert path in moves("1.9.0", "1.10.0", "1.9.0")
    assert "lib" in moves("1.0.0", "3.0.0", "2.0.0")
    assert moves("1.9.0", "1.10.0", "1.10.1") is None
    assert moves("2.0.0", "2.0.0", "1.0.0") is None


@pytest.mark.parametrize(
    ("specs", "undone"),
    [
        (("lib>=1,<2", "lib>=1,<3", "lib>=1,<2"), True),
        (("lib<2", "lib", "lib<2"), True),
        (("lib==1", "lib==2", "lib>=2"), False),
        (("lib>=1", "lib>=2", "lib>=2,<3"), False),
        (("lib==1", "lib==2", ""), False),
    ],
)
def test_ranges(repo, specs, undone):
    assert bool(reason(repo, "requirements.txt", *specs)) == undone


@pytest.mark.parametrize(
    ("path", "older", "newer"),
    [
        ("go.mod", "0.0.0-20230101000000-ffffffffffff", "0.0.0-20240101000000-000000000000"),
        ("go.mod", "1.2.4-0.20240101000000-abcdefabcdef", "1.2.4"),
        ("go.mod", "2.9.0+incompatible", "2.10.0+incompatible"),
        ("package.json", "2.0.0-beta.9", "2.0.0-beta.10"),
        ("yarn.lock", "2.0.0-rc.1", "2.0.0"),
        ("Cargo.toml", "1.0.0-alpha.2", "1.0.0-beta"),
        ("requirements.txt", "2.0rc1", "2.0"),
        ("requirements.txt", "2024.1", "1!1.0"),
        ("pyproject.toml", "2.0.dev3", "2.0a1"),
        ("uv.lock", "2.0", "2.0.post1"),
    ],
)
def test_each_ecosystem_orders_its_own_versions(repo, path, older, newer):
    def moves(*versions):
        return reason(repo, path, *(FORMATS[path].replace("V", it) for it in versions))

    assert "undoing its bump" in moves(older, newer, older)
    assert moves(newer, older, newer) is None


def test_a_broken_file_is_no_reason(repo):
    assert reason(repo, "uv.lock", "package = 3", FORMATS["uv.lock"], "[") is None
    assert reason(repo, "uv.lock", "", FORMATS["uv.lock"], FORMATS["uv.lock"].replace('"V"', "3")) is None
