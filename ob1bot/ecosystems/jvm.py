"""Java and Kotlin: Maven, Gradle and JUnit."""

from collections.abc import Iterator, Set
from typing import Any

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import braced_blocks, code_besides
from ob1bot.ecosystems.base.project import ProjectTree
from ob1bot.ecosystems.base.report import Outcome, Report
from ob1bot.ecosystems.base.versions import NUMBER, PULLED

_GRADLE_BUILDS = ("build.gradle", "build.gradle.kts")
_OUTCOMES: dict[str, Outcome] = {"error": "error", "failure": "failed", "skipped": "skipped"}
_CHECK_PLUGINS = ("surefire", "failsafe", "checkstyle", "spotless", "jacoco")
_CHECK_ELEMENTS = ("skipTests", "skipITs", "test", "testSourceDirectory", "testFailureIgnore", "module")
_GRADLE_CHECKS = (
    r"\b(test|check|checkstyle|spotless|sourceSets)\s*\{|\btasks\.[^\n{]*[tT]est[^\n{]*\{"
    r"|\b(test\.\w+|ignoreFailures|excludedTaskNames|onlyIf)\b.*"
)
# Maven and Gradle report into build folders, which the sandbox may discard when the command ends.
_COPY_REPORTS = r"""
ob1_jvm_reports() {
    find . -type f -name 'TEST-*.xml' \
        \( -path '*/target/*-reports/*' -o -path '*/build/test-results/*' \) "$@" 2>/dev/null
}
for ob1_build in pom.xml build.gradle* settings.gradle* */pom.xml */build.gradle*; do
    [ -e "$ob1_build" ] || continue
    ob1_jvm_reports -delete
    trap 'ob1_jvm_reports -newer "$ob1_probes/cwd" -exec sh -c '\''for file; do
        cp "$file" "$(mktemp "$0/reports/XXXXXXXX.xml")"; done'\'' "$ob1_probes" {} +' EXIT
    break
done
"""


def _detect_tests(tree: ProjectTree) -> list[str]:
    if tree.has("pom.xml"):
        return ["./mvnw -B test" if tree.has("mvnw") else "mvn -B test"]
    if tree.has(*_GRADLE_BUILDS, "settings.gradle", "settings.gradle.kts"):
        return ["./gradlew test" if tree.has("gradlew") else "gradle test"]
    return []


def _read_junit(text: str, report: Report) -> None:
    from xml.etree.ElementTree import ParseError, fromstring

    report.expects_tests = True
    try:
        suites = fromstring(text)
    except (ParseError, ValueError):
        report.unfinished = True
        return
    for case in suites.iter("testcase"):
        owner, name = case.get("classname", ""), case.get("name", "")
        result = next((child for child in case if child.tag in _OUTCOMES), None)
        if result is None:
            report.add(f"{owner}.{name}", "passed")
            continue
        # A class that fails to set itself up is reported as if it were a test.
        stands_for = owner if name in ("", owner, "initializationError", "classMethod") else None
        message = result.get("message") or result.get("type", "")
        report.add(f"{owner}.{name}", _OUTCOMES[result.tag], message, result.text or "", stands_for)


def _pom_elements(source: str) -> Iterator[tuple[str, list[str]]]:
    """Each element's name, with the names, attributes and words of all that is in it."""
    from xml.etree.ElementTree import ParseError, fromstring

    try:
        # Maven knows HTML's entities too, so all of them are read as text.
        elements = list(fromstring(source.strip().replace("&", "&amp;") or "<project/>").iter())
    except ParseError as error:
        raise ValueError(str(error)) from error
    for element in elements:
        element.tag = element.tag.rpartition("}")[2]
    for element in elements:
        parts = (" ".join([it.tag, *it.attrib.values(), *(it.text or "").split()]) for it in element.iter())
        yield element.tag, list(parts)


def _maven_checks(source: str, _: Set[str]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for name, content in _pom_elements(source):
        is_checker = name == "plugin" and any(plugin in " ".join(content) for plugin in _CHECK_PLUGINS)
        if is_checker or name in _CHECK_ELEMENTS or name.startswith("maven.test."):
            parts.setdefault(f"`{name}`", []).append(content)
    return parts


def _gradle_checks(source: str, _: Set[str]) -> dict[str, Any]:
    return {"the test settings": braced_blocks(_GRADLE_CHECKS, source)}


def _plugin_settings(source: str) -> list[list[str]]:
    return [content for name, content in _pom_elements(source) if name == "configuration"]


ECOSYSTEM = facts.Ecosystem(
    checks=facts.CheckFacts(
        detect_tests=(_detect_tests,), test_words=("mvnw?|gradlew?",), builds_first=("mvnw?|gradlew?",)
    ),
    runners=facts.RunnerFacts(before_command=(_COPY_REPORTS,), readers={".xml": _read_junit}),
    files=facts.FileFacts(
        source_endings=(".java", ".kt"),
        free_form_endings=(".java",),
        test_folders=("testFixtures|androidTest|integrationTest",),
        # `src/main` alone is also Electron's, with tests in it.
        source_folders=("src/main/(java|kotlin|scala|groovy|resources)/",),
        settings_names=(r"checkstyle.*\.xml|mvnw|gradlew|junit-platform\.properties",),
        settings_folders=(".mvn",),
        caches=(".gradle",),
        output_folders={"target": ("pom.xml", "build.sbt"), "build": _GRADLE_BUILDS},
        output_endings=(".class",),
    ),
    dependencies=facts.DependencyFacts(
        manifests=(
            facts.Manifest(("pom.xml",), install_code=_plugin_settings),
            facts.Manifest(
                _GRADLE_BUILDS, install_code=code_besides(r"\w*[iI]mplementation|api|\w+Only|classpath|id")
            ),
            facts.Manifest(("libs.versions.toml",)),
        ),
        lock_files=("gradle.lockfile",),
    ),
    guards=facts.GuardFacts(
        check_settings={r"pom\.xml": _maven_checks, r"build\.gradle(\.kts)?": _gradle_checks},
        shared_settings=("pom.xml",),
        leaves_tests_out=(
            r"(?<!\S)-x test\b",
            r"skipI?T(?:ests|s)(?![>=]false)(?<!</skipTests)",
            r"maven\.test\.skip[>=]true",
        ),
        overlooks_failures=(r"(?:ignoreFailures|testFailureIgnore)\W+[tT]rue",),
        skips=("@Disabled|@Ignore",),
        skip_tokens=("@ (?:Disabled|Ignore)|assume(?:True|False)",),
        suppressions=("@Suppress(?:Warnings)?",),
        exit_functions=(r"System\.exit|exitProcess",),
        hard_exits=(r"\.halt\(0\)",),
    ),
    logs=facts.LogFacts(
        failed_tests=(
            r"(?=.* FAILED$)(?!FAIL |not ok )([\w.$][^>]* > .+) FAILED$",  # Gradle
            r"(?:\[ERROR\] )?(?!Tests run)([\w.$]\S*+)(?: --)? +Time elapsed.*<<< (?:FAILURE|ERROR)!",
        ),
        library_frames=(r"\bat (?:java\.base/|java\.|jdk\.|org\.junit\.|org\.gradle\.)",),
        finding_prefixes=(r"\[ERROR\] ", "e: "),  # Maven, Kotlin
        finding_places=(r":\[\d+,\d+\] ",),
        check_steps=(r"\b(?:mvnw?|gradlew?)\b",),
        defects=("NullPointerException|ComparisonFailure|format violations",),
        errors=("Execution failed",),
        boilerplate=(r"Re-run Maven|\[Help 1\]",),
        offline=("in offline mode and the artifact|available for offline mode",),
        network_errors=(r"could not transfer (?:artifact|metadata) (?!.*\b40\d\b)",),
    ),
    sandbox=facts.SandboxFacts(
        variables={
            # Java takes the home folder from the password file, not from HOME.
            "MAVEN_OPTS": "-Duser.home={home} -Djava.io.tmpdir={temporary} -Djansi.tmpdir={temporary}",
            "GRADLE_USER_HOME": "{home}/.gradle",
        },
        offline_variables={"MAVEN_ARGS": "--offline"},
        prefix_variables=("JAVA_HOME", "MAVEN_HOME"),
        prefix_marks=("lib/jvm.cfg", "lib/modules", "bin/m2.conf"),
        linked_programs=("java", "mvn"),
        tools=(".gradle/jdks/*",),
        packages=(
            ".m2/repository",
            ".m2/wrapper",
            ".gradle/wrapper/dists/*/*/*[!k]",
            ".gradle/wrapper/dists/*/*/*.ok",
        ),
        overlaid=(".m2/repository",),
        read_in_place={".gradle/caches/modules-2": "GRADLE_RO_DEP_CACHE"},
        setup_only=(".gradle/*",),
        moved_by={".gradle": "GRADLE_USER_HOME"},
    ),
    ci=facts.CiFacts(
        runtimes={
            "java": facts.Runtime(
                "java -version",
                in_log=(
                    rf"hostedtoolcache/Java_[\w-]{{1,40}}/{NUMBER}",
                    rf'^(?:openjdk|java) version "(?:1\.)?{NUMBER}',
                    rf"{PULLED}(?:eclipse-temurin|openjdk|amazoncorretto):{NUMBER}",
                    rf"{PULLED}(?:maven|gradle):\S{{0,40}}?(?:jdk|temurin|corretto)-?{NUMBER}",
                ),
                images=("openjdk", "eclipse-temurin"),
                other_names=("openjdk", "Java_*"),
                conda_package="openjdk",
                release_parts=1,
                root_variables={"JAVA_HOME": "lib/jvm"},
            )
        },
        actions={"gradle/gradle-build-action": facts.ActionCommand("./gradlew {arguments=--version}")},
        no_cache_inputs={"gradle/actions/setup-gradle": {"cache-disabled": "true"}},
    ),
)
