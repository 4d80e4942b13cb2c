"""What the ecosystems tell a replay about images and actions."""

import pytest

from ob1bot.ci.job import Container, Job, Step, Toolchain
from ob1bot.ci.read.needs import toolchain_actions
from ob1bot.ci.replay.toolchains import of_image


@pytest.mark.parametrize(
    ("image", "toolchain"),
    [
        ("golang:1.22-alpine", Toolchain("go", "1.22")),
        ("ghcr.io/astral-sh/uv:0.5-python3.12-bookworm", Toolchain("python", "3.12")),
        ("ghcr.io/astral-sh/uv:0.5", None),
    ],
)
def test_an_image_is_named_for_its_toolchain(image, toolchain):
    assert of_image(Container(name="job", image=image)) == toolchain


@pytest.mark.parametrize(
    ("uses", "given", "kept"),
    [
        ("actions/setup-node@v4.1", {"cache": "npm", "node-version": "20"}, {"node-version": "20"}),
        ("Actions/setup-node@v5", {}, {"package-manager-cache": "false"}),
        ("pnpm/action-setup@v4", {"Run_Install": "true"}, {}),
        ("astral-sh/setup-uv@v6", {"activate-environment": "true"}, {"enable-cache": "false"}),
    ],
)
def test_an_action_neither_caches_nor_installs_the_project(uses, given, kept):
    step = Step("Set up", uses=uses, inputs=given, installs=True)
    job = Job("github", "ci.yml", "test", "test", steps=lambda _: iter([step]))
    assert [action.inputs for action in toolchain_actions(job)] == [kept]
