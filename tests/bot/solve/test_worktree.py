"""Solve's tree is the one that the failed job had, and its patch is one for the head."""

import hashlib

import pytest

from ob1bot.bot import artifact
from ob1bot.bot.proposal import GateError
from ob1bot.bot.route.sources import web_address
from ob1bot.bot.solve.worktree import check_committable, patch_for_head, unpack
from ob1bot.bot.work import SolveRequest
from ob1bot.git.patch import FileChange, FileState, parse_patch, patch_of
from tests.support.bot_fixes import BREAK, GREEN, LOG, Pipeline, id_in, only_comment, only_github, patch_for
from tests.support.ci_files import WORKFLOW, workflow
from tests.support.fixing import FIXED, turns
from tests.support.forges.github import FakeGitHub
from tests.support.forges.server import Response, git_backend
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

DATA = b"\0large\n"
OID = hashlib.sha256(DATA).hexdigest()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{OID}\nsize {len(DATA)}\n"


def checking_out(**inputs):
    return {WORKFLOW: workflow({"uses": "actions/checkout@v4", "with": inputs}, "python -S check.py")}


@pytest.fixture
def solves_tree(github, ci, tmp_path, monkeypatch):
    """CI fails on a pull request. Gives the tree that solve would work in, and its job request's work."""

    def run(pull):
        pipeline = Pipeline(ci, github.run_event(github.add_run(pull, {"test": LOG})))
        (file,) = pipeline.artifact.glob("orders/*/order.json")
        monkeypatch.setenv("OB1_HANDOVER", str(pipeline.artifact))
        job_request, root = SolveRequest.model_validate_json(file.read_text()), tmp_path.resolve() / "solve"
        unpack(artifact.Artifact(file.parent.name, job_request), job_request.work, root)
        return Repo(root), job_request.work

    return run


@pytest.fixture
def other_host(tmp_path):
    with FakeGitHub(tmp_path / "other") as server:
        yield server


def serve(server, name, repo):
    """One more repository on a server, which anybody may fetch."""
    earlier = server.chaos
    server.chaos = lambda request: (
        git_backend(request, repo.root / ".git")
        if request.path.startswith(f"/acme/{name}.git/")
        else earlier(request)
    )


def add_submodules(forge, tmp_path, branch, parent, modules):
    tree = forge.clone(tmp_path / f"adding-to-{branch}", parent)
    for path, (url, commit) in modules.items():
        tree.git("config", "--file=.gitmodules", f"submodule.{path}.path", path)
        tree.git("config", "--file=.gitmodules", f"submodule.{path}.url", url)
        tree.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    tree.git("add", ".gitmodules")
    tree.git("commit", "--quiet", "--message=Add")
    tree.git("push", "--quiet", str(forge.bare.root), f"HEAD:refs/heads/{branch}")


@pytest.mark.parametrize(
    ("inputs", "tags"),
    [({}, []), ({"fetch-tags": "true"}, ["near"]), ({"fetch-depth": "0"}, ["far", "near"])],
)
def test_history_and_tags(github, solves_tree, inputs, tags):
    github.bare.git("tag", "--annotate", "--message=Far", "far", "main")
    commit = "commit refs/heads/main\ncommitter A <a@example.invalid> 1 +0000\ndata 0\n"
    github.bare.git("fast-import", "--quiet", stdin=f"{commit}from refs/heads/main^0\n{commit * 55}".encode())
    github.bare.git(
        "tag", "--annotate", "--message=Near", "near", github.commit({**GREEN, **checking_out(**inputs)})
    )
    tree, _ = solves_tree(github.open_pull(BREAK))
    assert tree.git("tag").split() == tags
    assert not tags or tree.git("describe").startswith("near-1-")
    assert tree.git("branch", "--remotes").split() == ["origin/feature", "origin/main"] * ("far" in tags)


def test_the_token_goes_only_to_the_forge_s_submodules_that_the_default_branch_names(
    github, other_host, solves_tree, tmp_path
):
    names = ("known", "elsewhere", "added")
    repos = {name: Repo.create(tmp_path / name) for name in names}
    commits = {name: repo.commit({"name": name}) for name, repo in repos.items()}
    for name, server in zip(names, (github, other_host, github), strict=True):
        serve(server, name, repos[name])
    github.commit({**GREEN, **checking_out(submodules="true")})
    elsewhere = f"{other_host.origin}/acme/elsewhere.git"
    on_main = {"known": ("../known", commits["known"]), "elsewhere": (elsewhere, commits["elsewhere"])}
    add_submodules(github, tmp_path, "main", "main", on_main)
    local = (str(repos["known"].root), "1" * 40)
    add_submodules(
        github, tmp_path, "feature", "main", {"added": ("../added.git", commits["added"]), "local": local}
    )

    tree, work = solves_tree(github.open_pull())
    assert [tree.read(f"{name}/name") for name in names] == list(names)
    assert work.notes == ["The submodule local could not be fetched, so its folder is empty."]
    requests = [one for one in (*github.requests, *other_host.requests) if one.is_git]
    with_token = {one.path.split("/")[2] for one in requests if "authorization" in one.headers}
    assert with_token == {"shop.git", "known.git"}
    with pytest.raises(GateError, match="the submodule known"):
        check_committable(tree.root, work, ["shop.py", "known/new"])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("../../tools/lib.git", "http://forge.test:8080/tools/lib.git"),
        ("git@forge.test:acme/lib.git", "http://forge.test:8080/acme/lib.git"),
        ("ssh://git@other.test:2222/lib", "https://other.test/lib"),
        ("/srv/lib", ""),
        ("https://[", ""),
    ],
)
def test_a_submodule_s_address(url, expected):
    assert web_address(url, "http://forge.test:8080/acme/shop.git") == expected


@pytest.mark.parametrize("served", [DATA, b"other"])
def test_lfs_files(github, other_host, solves_tree, served):
    files = {".gitattributes": "*.bin filter=lfs\n", "data.bin": POINTER, "example.txt": "A " + POINTER}
    github.commit({**GREEN, **files, **checking_out(lfs="true")})

    def batch(request):
        header = {"Authorization": request.headers["authorization"], "X-Signed": "yes"}
        link = {"href": f"{other_host.origin}/{OID}", "header": header}
        return Response(200, {"objects": [{"oid": OID, "actions": {"download": link}}]})

    github.before("POST", r"shop\.git/info/lfs/objects/batch", batch)
    other_host.fail("GET", OID, Response(200, served))
    tree, work = solves_tree(github.open_pull(BREAK))
    (download,) = other_host.requests
    assert ("authorization" in download.headers, download.headers["x-signed"]) == (False, "yes")
    if served != DATA:
        assert tree.read("data.bin") == POINTER and "stay pointers" in work.notes[0]
        return
    assert (tree.read("data.bin").encode(), tree.git("diff", "HEAD")) == (DATA, "")
    with pytest.raises(GateError, match="Git LFS"):
        check_committable(tree.root, work, ["data.bin"])


LINES = "".join(f"{number}\n" for number in range(9))


def test_a_patch_for_the_merge_is_moved_to_the_head_or_refused(github, solves_tree):
    github.commit({**GREEN, "list": LINES})
    pull = github.open_pull(BREAK)
    merged = f"new\n{LINES}"
    tip = github.commit({"list": merged})
    tree, work = solves_tree(pull)
    assert (work.merge_with, tree.git("rev-parse", "HEAD^1", "HEAD^2").split()) == (tip, [tip, pull.head])

    moved = patch_for_head(tree.root, pull.head, tip, patch_for("list", merged, merged.replace("2", "two")))
    assert "+two" in moved and "new" not in moved
    with pytest.raises(GateError, match="Merge the target into this branch"):
        patch_for_head(tree.root, pull.head, tip, patch_for("list", merged, merged.replace("new", "old")))


def test_a_patch_that_is_moved_to_the_head_keeps_bytes_that_are_not_utf8(github, solves_tree):
    github.commit(GREEN)
    pull = github.open_pull(BREAK)
    tip = github.commit({"other": ""})
    tree, _ = solves_tree(pull)
    patch = patch_of([FileChange("latin", None, FileState(b"caf\xe9\n"))])
    moved = patch_for_head(tree.root, pull.head, tip, patch.text)
    assert parse_patch(moved, {}.get).changes == patch.changes


@pytest.mark.parametrize(
    ("on_main", "inputs"),
    [({"shop.py": "conflict\n"}, {}), ({"new": ""}, {"ref": "${{ github.event.pull_request.head.sha }}"})],
)
def test_the_head_is_taken_alone_after_a_conflict_or_where_the_job_did_so(
    github, solves_tree, on_main, inputs
):
    github.commit({**GREEN, **checking_out(**inputs)})
    pull = github.open_pull(BREAK)
    github.commit(on_main)
    tree, _ = solves_tree(pull)
    assert (tree.git("rev-parse", "HEAD"), tree.git("status", "--short")) == (pull.head, "")


@only_github
def test_a_failure_that_only_the_merge_has_is_fixed_on_the_head(forge, fails, says, model):
    forge.commit({**GREEN, "check.py": "import shop\n"})
    pull = forge.open_pull(BREAK)
    forge.commit({"check.py": GREEN["check.py"]})
    model.script = turns({"shop.py": FIXED})
    fails(pull).finish()
    assert "A verified fix" in only_comment(forge, pull) and "on the merge" in only_comment(forge, pull)
    says(pull, f"/apply {id_in(forge.said(pull)[0])}").publish()
    assert forge.bare.git("rev-parse", f"{forge.pulls[-1].head}^") == pull.head
