import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ob1bot.checks.logs.lines import BLOCK_BYTES
from ob1bot.checks.logs.triage import triage_log, triage_text
from tests.support import ci_logs as logs
from tests.support.tools import shared_data

WRONG_SUM = logs.pytest_output(test_total=">       assert total() == 5\nE       assert 4 == 5")
ON_GITHUB = logs.github(
    logs.github_step("make", "error: harmless"), logs.github_step("pytest", WRONG_SUM, failed=True)
)
TOKEN = "ghp_" + "a1B2" * 9


def test_labelled_logs():
    folder = shared_data("ci-logs")
    labels = json.loads((folder / "index.json").read_text())["logs"]
    assert labels
    for label in labels:
        result = triage_log(folder / label["file"])
        assert result.kind == label["kind"], label["file"]
        assert (result.step or "").startswith(label["failing_step"] or ""), label["file"]
        assert [text for text in label["must_contain"] if text not in result.excerpt] == []


@pytest.mark.parametrize(
    ("log", "step"),
    [
        (WRONG_SUM, None),
        (ON_GITHUB, "Run pytest"),
        (ON_GITHUB.replace("\n", "\r\n"), "Run pytest"),
        (logs.gh_view(ON_GITHUB), "Run pytest"),
        (logs.gitlab("pytest", WRONG_SUM), "step_script"),
        (logs.gitlab("pytest", logs.gitlab_section("mine[collapsed=true]", WRONG_SUM)), "step_script"),
        (logs.gitlab_stamped(logs.gitlab("pytest", WRONG_SUM)), "step_script"),
        (logs.jenkins("Unit tests", WRONG_SUM), "Unit tests"),
    ],
    ids=range(8),
)
def test_every_format_gives_the_same_failure(log, step):
    result = triage_text(log)
    assert (result.kind, result.step) == ("code", step)
    assert result.failed_tests == ["tests/test_shop.py::test_total"]
    assert WRONG_SUM in result.excerpt
    assert not any(noise in result.excerpt for noise in ("2026-", "section_", "harmless", "hooks.acme", "[0"))


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("ERROR tests/test_a.py - ImportError: no", "tests/test_a.py"),
        ("tests/test_a.py::test_b[x y] FAILED [ 50%]", "tests/test_a.py::test_b[x y]"),
        ("FAIL: test_b (pkg.Cart.test_b)", "test_b (pkg.Cart.test_b)"),
        ("    --- FAIL: TestCart/empty (0.00s)", "TestCart/empty"),
        ("test cart::tests::empty ... FAILED", "cart::tests::empty"),
        ("  FAIL [   0.1s] (3/9) shop cart::empty", "cart::empty"),
        ("  ● cart › is empty", "cart › is empty"),
        (" FAIL  src/a.test.ts > cart > empty", "src/a.test.ts > cart > empty"),
        ("not ok 3 - is empty", "is empty"),
        ("  1 failing\n\n  1) cart\n       is empty:\n     Error: no", "cart is empty"),
        ("CartTest > empty() FAILED", "CartTest > empty()"),
        ("[ERROR] a.CartTest.empty -- Time elapsed: 0.1 s <<< FAILURE!", "a.CartTest.empty"),
        ("rspec ./spec/cart_spec.rb:4 # Cart is empty", "Cart is empty"),
        ("1) Shop\\CartTest::testEmpty", "Shop\\CartTest::testEmpty"),
        ("  Failed Shop.Cart.Empty [12 ms]", "Shop.Cart.Empty"),
        ("[  FAILED  ] Cart.Empty (0 ms)", "Cart.Empty"),
    ],
)
def test_failed_tests_are_named(output, name):
    assert triage_text(output).failed_tests == [name]


GITHUB_DOWN = (
    "E   requests.ConnectionError: HTTPSConnectionPool(host='api.github.com', port=443): Read timed out."
)
RETRIED = (
    "WARNING: Retrying (Retry(total=4)) after connection broken by 'Connection reset by peer': /simple/a/"
)
GAVE_UP = RETRIED.replace("=4", "=0") + "\nERROR: No matching distribution found for a"


@pytest.mark.parametrize(
    "output",
    [
        logs.pytest_output(test_a="E   AssertionError: assert 'ok' == 'Could not resolve host: github.com'"),
        logs.pytest_output(test_a='>   raise OSError("Connection refused")\nE   OSError: Connection refused'),
        logs.pytest_output(test_a="E   OSError: [Errno 28] No space left on device"),
        logs.pytest_output(test_a="E   URLError: Could not resolve host: api.example.com"),
        logs.pytest_output(
            test_a="E   assert 1 == 3\n-- Captured log --\nERROR connect ETIMEDOUT api.stripe.com"
        ),
        logs.pytest_output(test_a=GITHUB_DOWN, test_b="    x = cart['a']\nE   KeyError: 'a'"),
        logs.pytest_output(test_a="E   Error: connect ECONNREFUSED 127.0.0.1:49152"),
        logs.pytest_output(
            test_a="E   KeyError: 'a'\n---- Captured stdout call ----\nCould not resolve host: github.com"
        ),
        logs.pytest_output(
            test_a="E   KeyError: 'a'\n--- Captured stderr call ---\nnpm error code ENOTCACHED"
        ),
        "[ERROR] Could not find artifact io.acme:cart:jar:9 in central",
        "FAILED t.py::test_a[Connection refused localhost:5432] - KeyError: 1",
        "=== RUN   TestA\nlookup acme.io: no such host\n--- PASS: TestA (0s)\n--- FAIL: TestB (0s)",
        '● api › retries\n  Expected: "connect ECONNREFUSED 127.0.0.1:5432"\n  Received: undefined',
        f"{RETRIED}\nSuccessfully installed a\n{WRONG_SUM}",
        f"{RETRIED}\nSuccessfully installed a\nsrc/a.py:3: error: Name 'b' is not defined",
        "curl: (6) Could not resolve host: acme.io\nWarning: Will retry in 1 seconds\nerror: stale",
        "curl: (6) Could not resolve host: acme.io\nsrc/a.c:3:1: error: unknown type name",
        "Checking formatting...\n[warn] src/a.js\n[warn] Code style issues found in the above file.",
        "ERROR: No matching distribution found for left-pad==99",
    ],
)
def test_a_mention_of_an_outage_is_not_one(output):
    assert triage_text(logs.github(logs.github_step("make test", output, failed=True))).kind == "code"


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (logs.pytest_output(test_a=GITHUB_DOWN, test_b=GITHUB_DOWN), "api.github.com"),
        ("npm error code EAI_AGAIN\nnpm error getaddrinfo EAI_AGAIN packages.acme.io", "packages.acme.io"),
        (GAVE_UP, "Connection reset"),
        ('a.go:2:2: Get "https://acme.io/m.zip": read: connection reset by peer', "acme.io"),
        ("a.c:9:1: fatal error: error writing to /tmp/cc.s: No space left on device", "disk is full"),
        (
            "error: No solution found\nhint: Packages were unavailable because the network was disabled.",
            "off",
        ),
        ("error: no matching package named `a`\nAs a reminder, you're using offline mode (--offline)", "off"),
        ("a.go:3:8: module lookup disabled by GOPROXY=off", "switched off"),
        ("[ERROR] Cannot access central in offline mode and the artifact a:b has not been downloaded", "off"),
        ("[ERROR] Could not transfer artifact a:b from/to central: transfer failed\n[ERROR] [Help 1]", "a:b"),
        ("npm error code ENOTCACHED", "switched off"),
        ("npm error code ENETUNREACH", "network"),
        ("error: RPC failed; curl 92 HTTP/2 stream 0 was not closed cleanly", "network"),
        (
            f"{GAVE_UP}\npy: exit 1 (3.7 seconds) /shop> python -I -m pip install a pid=4\n"
            + "docs: reading a page\n" * 80
            + "  py: FAIL code 1",
            "Connection reset",
        ),
        (f"{GAVE_UP}\nnox > Session tests failed.\n" + "reading a page\n" * 80, "Connection reset"),
        (
            f"{GAVE_UP}\nTraceback (most recent call last):\n"
            + '  File "build/env.py", line 4, in install\n    run(it)\n    ^^^^^^^\n' * 40
            + "subprocess.CalledProcessError: Command 'pip' returned non-zero exit status 1.",
            "Connection reset",
        ),
        (
            logs.pytest_output(
                test_a="E   CalledProcessError: git\n-- Captured stderr --\nCould not resolve host: acme.io"
            ),
            "acme.io",
        ),
        ("compiling\nKilled", "memory"),
        ("error: failed to lookup address information: Try again", "network"),
        ("fatal: detected dubious ownership in repository at '/src'", "runner"),
        ("Error: Failed to CreateArtifact: Artifact storage quota has been hit.", "storage limit"),
        ('Get "https://acme.io/v2/": x509: certificate signed by unknown authority', "network"),
        ('level=fatal msg="fetching a layer: 500 (Internal Server Error)"', "network"),
        ("gh: Resource not accessible by integration (HTTP 403)", "credential"),
        (
            logs.pytest_output(
                test_a='E   psycopg.OperationalError: connection to server at "127.0.0.1", port 5544 failed: '
                "Connection refused"
            ),
            "PostgreSQL at 127.0.0.1:5544",
        ),
        ("● db › saves\n  connect EACCES 127.0.0.1:5432", "PostgreSQL at 127.0.0.1:5432"),
        ("● db › saves\n  connect ECONNREFUSED 127.0.0.1:5432", "PostgreSQL at 127.0.0.1:5432"),
        (
            "redis.ConnectionError: Error 111 connecting to cache:6379. Connection refused.",
            "Redis at cache:6379",
        ),
        (
            "--- FAIL: TestA (0s)\n  a_test.go:9: dial tcp [::1]:3306: connection refused",
            "MySQL at [::1]:3306",
        ),
        ('OperationalError: could not translate host name "postgres" to address', "PostgreSQL at postgres"),
        ("OSError: [Errno 111] Connect call failed ('127.0.0.1', 5432)", "PostgreSQL at 127.0.0.1:5432"),
    ],
)
def test_outages_are_named(output, reason):
    for log in (output, logs.gitlab("make test", output), logs.github_step("make test", output, failed=True)):
        result = triage_text(log)
        assert result.kind == "infrastructure"
        assert reason in result.reason


def test_gitlab_gives_its_verdict_after_the_clean_up():
    log = logs.gitlab("make", "working", "ERROR: Job failed (system failure): pod was deleted")
    assert triage_text(log).kind == "infrastructure"
    assert triage_text(log.replace("\n", "\n  ")).kind == "infrastructure"


@pytest.mark.parametrize("heading", ["Running after_script", "Uploading artifacts for failed job"])
def test_the_clean_up_is_not_blamed_in_text_copied_from_gitlabs_page(heading):
    after = "curl: (6) Could not resolve host: hooks.acme.io\nERROR: No files to upload"
    result = triage_text(f"$ make test\nError: no cart\n{heading}\n{after}\nERROR: Job failed: exit code 1")
    assert (result.kind, result.reason) == ("code", "The last error is: Error: no cart")


def test_the_error_that_a_step_declares_is_the_reason():
    output = "##[error]The changelog has no entry\ncleaning up\nError: could not remove a label"
    assert "changelog" in triage_text(logs.github_step("./gate", output, failed=True)).reason


@pytest.mark.parametrize(
    "log",
    [
        "",
        "all is well\n",
        logs.gitlab("pytest", WRONG_SUM, "Job succeeded"),
        logs.github(logs.github_step("pytest || true", WRONG_SUM)),
        logs.gitlab("pytest", "....", "ERROR: Job failed: execution took longer than 1h0m0s seconds"),
    ],
    ids=range(5),
)
def test_no_cause_is_invented(log):
    assert triage_text(log).kind == "unknown"


def test_a_step_that_fails_as_a_consequence_is_not_blamed():
    first = logs.github_step("npm ci", "npm error network socket hang up", failed=True)
    second = logs.github_step("./report", "Error: no report", failed=True)
    assert triage_text(logs.github(first, second)).step == "Run npm ci"


@pytest.mark.parametrize("noise", ["compiled one more of the many modules of the project\n", "word " * 10])
def test_a_failure_in_the_middle_of_much_noise_is_kept(noise):
    result = triage_text(noise * 40_000 + " TypeError: cart is not iterable " + noise * 80_000)
    assert "TypeError: cart is not iterable" in result.excerpt


def test_one_different_error_shows_among_thousands():
    same = "".join(f"src/m{n}.py:{n}: error: Missing return\n" for n in range(300))
    assert "Name 'b' is odd" in triage_text(f"{same}src/z.py:1: error: Name 'b' is odd\n{same}").excerpt


@pytest.mark.parametrize("before", [0, 262, 385, 2 * BLOCK_BYTES - 30])
def test_no_part_of_a_secret_survives_a_cut(before):
    line = "Error: " + ("x " * before)[:before] + f" {TOKEN} connection refused " + "y " * 900
    assert "a1B2" not in triage_text(line).model_dump_json()


def test_a_private_key_is_removed_whole():
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJD0123\n" * 20 + "-----END PRIVATE KEY-----"
    assert "QUJD" not in triage_text(logs.github_step("env", key, failed=True)).excerpt


FRAGMENTS = st.sampled_from(
    [
        *ON_GITHUB.split("\n"),
        *logs.gitlab("a", GITHUB_DOWN).split("\n"),
        "\n",
        "\r",
        "\x1b[",
        "1) ",
        "1 failing",
    ]
)


@given(st.lists(FRAGMENTS.map(str.encode) | st.binary(max_size=9) | st.just(b"\nError: " + b"e " * 700)))
def test_any_bytes_give_a_bounded_printable_excerpt(parts):
    result = triage_log(io.BytesIO(b"\n" + b"\n".join(parts)))
    assert len(result.excerpt) <= 8000
    assert not set(result.excerpt + result.reason) & set("\x1b\r\0\x07")
