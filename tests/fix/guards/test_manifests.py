"""A changed manifest gets the network only for its packages, never for new code."""

import json

import pytest

from ob1bot.fix.guards.dependencies import needs_new_packages
from ob1bot.git.patch import FileChange, FileState


def package(version, **scripts):
    return json.dumps({"devDependencies": {"typescript": version}, "scripts": scripts})


@pytest.mark.parametrize(
    ("path", "before", "after", "gets_network"),
    [
        ("package.json", package("5.0"), package("5.1"), True),
        ("package.json", package("5.0"), package("5.1", postinstall="node x.js"), False),
        ("package.json", package("5.0"), package("5.0", **{"get-dependencies": "node x.js"}), False),
        ("package.json", package("5.0", test="jest") + ",", package("5.0", test="jest"), True),
        ("pyproject.toml", "", "[project]\ndependencies = ['a']", True),
        ("pyproject.toml", "", "[tool.tox.env.a]\ndependency_groups = ['a']\ncommands = [['x']]", False),
        ("setup.py", "setup(install_requires=['a'])", "setup(install_requires=['a<2', 'b'])", True),
        ("setup.py", "exec('x = 1')", "exec('import urllib')", False),
        ("build.gradle", "api 'a:b:1.0'", "api 'a:b:1.1'\ntestImplementation(\"c:d:2.0\")", True),
        ("build.gradle", "api 'a:b:1.0'", "api 'a:b:1.0'\n'make'.execute()", False),
        ("Gemfile", "gem 'a'", "gem 'a', '~> 2.0', require: false", True),
        ("Gemfile", "gem 'a'", "gem \"#{system('make')}\"", False),
        ("pom.xml", "<version>1</version>", "<version>2</version>", True),
        ("pom.xml", "", "<configuration><executable>make</executable></configuration>", False),
        ("pom.xml", "", '<configuration combine.self="override"><run>make</run></configuration>', False),
        ("pom.xml", "<a>1</a>", "<a>2<!-- <configuration> --></a>", True),
        ("requirements.txt", "a", "a<2", True),
    ],
)
def test_only_a_change_of_packages_gets_the_network(path, before, after, gets_network):
    change = FileChange(path, FileState(before.encode()), FileState(after.encode()))
    assert needs_new_packages(change) is gets_network
