"""Runs in the sandbox, under any Python 3: makes an installation of that Python which steps can write to.

It is links to the real one, with site-packages of its own. A virtual environment would not do, since
`uv pip install --system`, `pip install --user` and Poetry all treat one differently.
"""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

# Older ones lack options that jobs use, and a runner's Python has the newest.
RECENT_PIP = 25
LAUNCHER = "#!{}\nimport sys\nfrom pip._internal.cli.main import main\nsys.exit(main())\n"


def link_contents(source: Path, target: Path, *but: str) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.name not in but:
            (target / entry.name).symlink_to(entry)


def linked_installation(prefix: Path, library: Path, wheels: "list[Path]") -> None:
    link_contents(library.parent, prefix / "lib", library.name)
    link_contents(library, prefix / "lib" / library.name, "site-packages", "EXTERNALLY-MANAGED")
    (prefix / "include").symlink_to(Path(sys.base_prefix, "include"))
    programs = prefix / "bin"
    programs.mkdir()
    # Python finds its prefix from where its program really lies.
    python = programs / "python{}.{}".format(*sys.version_info)
    shutil.copy(os.path.realpath(getattr(sys, "_base_executable", sys.executable)), python)
    for name in ("python", "python3"):
        (programs / name).symlink_to(python.name)
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(prefix / "lib" / library.name / "site-packages")
    for name in ("pip", "pip3"):
        (programs / name).write_text(LAUNCHER.format(python))
        (programs / name).chmod(0o755)


def works(prefix: Path) -> bool:
    probe = "import sys, sysconfig; sys.exit(not sysconfig.get_path('purelib').startswith(sys.argv[1]))"
    return subprocess.call([str(prefix / "bin/python"), "-c", probe, str(prefix)]) == 0


def main(prefix: Path, options: "list[str]") -> None:
    library = Path(sysconfig.get_path("stdlib"))
    wheels = list(library.glob("ensurepip/_bundled/*.whl"))
    if wheels:
        linked_installation(prefix, library, wheels)
    if not wheels or not works(prefix):
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.check_call([sys.executable, "-m", "venv", str(prefix)])
    if "--with-installed" in options:
        for folder in prefix.glob("lib/*/site-packages"):
            (folder / "installed.pth").write_text("\n".join(site.getsitepackages()))
    pips = [int(found.name.split("-")[1].split(".")[0]) for found in prefix.glob("lib/*/site-packages/pip-*")]
    if "--upgrade" in options and max(pips, default=0) < RECENT_PIP:
        upgrade = ["-m", "pip", "install", "--quiet", "--upgrade", "--no-compile", "--retries=0", "pip"]
        subprocess.call([str(prefix / "bin/python"), *upgrade])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
