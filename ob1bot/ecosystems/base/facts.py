"""What an ecosystem can tell, grouped by who asks. It may leave out any of it.

Every fact is a tuple or a mapping, so that those of all ecosystems can be added up.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

from ob1bot.ecosystems.base.manifests import uncommented_lines
from ob1bot.ecosystems.base.project import ActionUse, CheckedProject, CommandPlace, ProjectTree, ReadText
from ob1bot.ecosystems.base.report import Report
from ob1bot.ecosystems.base.versions import VersionOrder

Words = tuple[str, ...]
Globs = tuple[str, ...]
# Regular expressions, without `re.VERBOSE`.
Patterns = tuple[str, ...]


class Fixer(NamedTuple):
    """A formatter, or a linter that can correct what it finds."""

    name: str
    # A pattern for how the tool is called as a check.
    called: str
    command: str
    # Patterns for the check's own options that change the result, without and with a value.
    flags: str
    valued: str
    endings: Words = ("",)
    # It is given the files that the failure names, or else these arguments.
    instead_of_files: Words | None = None
    # It runs if the failure names a file, or else only if the check printed this.
    only_after: str = ""


class Script(NamedTuple):
    """A named command in a file, such as a Make target. Without a name, it is the whole file."""

    path: str
    name: str
    text: str


class CheckFacts(NamedTuple):
    """Finding a project's checks, telling what a command does, and running fixers."""

    # Each gives the commands that the project really uses. Nothing is run.
    detect_hooks: tuple[Callable[[ProjectTree], list[str]], ...] = ()
    detect_linters: tuple[Callable[[ProjectTree], list[str]], ...] = ()
    detect_tests: tuple[Callable[[ProjectTree], list[str]], ...] = ()
    # Files that say, like a CI file, which tools the project runs.
    automation_files: Globs = ()
    # Commands that name a tool only to install it: what comes before `install` or `add`.
    installers: Patterns = ()
    # How CI calls a test runner, where that is not `<program> test`.
    runner_calls: Patterns = ()

    # The words by which a command is known.
    test_words: Patterns = ()
    type_words: Patterns = ()
    lint_words: Patterns = ()
    build_words: Patterns = ()
    # Programs that build whatever they test.
    builds_first: Patterns = ()
    # Commands of another kind that also leave build output.
    also_builds: Patterns = ()

    # Programs that run the file after them, and programs that run a command: directly, or after `run`.
    interpreters: Patterns = ()
    command_prefixes: Words = ()
    run_prefixes: Words = ()
    # Given a command, its folder, a reader and a list of the project's files: the scripts that it runs.
    called_scripts: tuple[
        Callable[[str, str, ReadText, Callable[[], Sequence[str]]], Iterable[Script]], ...
    ] = ()

    fixers: tuple[Fixer, ...] = ()
    # What may stand before a tool, and then must stand before its fixer too. Each ends with a space.
    launchers: Patterns = ()
    # What a task runner prints before each command that it runs.
    echo_prefixes: Patterns = ()
    # Where task runners keep the tools that their tasks call.
    tool_folders: Globs = ()


class RunnerFacts(NamedTuple):
    """Getting a result for each test. `checks/probes.py` says what the shell code can use."""

    # Files for the probes' folder: a file's text, or a folder to copy.
    files: Mapping[str, str | Path] = {}
    # Shell code that runs before the check's command.
    before_command: Words = ()
    # Given the command and the probes' folder: the command to run instead.
    rewrite_command: tuple[Callable[[str, str], str], ...] = ()
    # Programs that get a shim on PATH, and the shell code that every shim runs before the real program.
    shimmed: Words = ()
    in_shim: Words = ()
    # Given the only tests that need to run: more files for the probes' folder.
    select_tests: tuple[Callable[[Sequence[str]], Mapping[str, str]], ...] = ()
    # By the ending of a report's name. A probe that writes `.events` needs no reader of its own.
    readers: Mapping[str, Callable[[str, Report], None]] = {}
    # Set for every check.
    variables: Mapping[str, str] = {}


class FileFacts(NamedTuple):
    """What a file is for, as far as its path tells."""

    # Every ecosystem gives these. Such files count as source, and the guards read their new lines.
    source_endings: Words = ()
    # Source in a language whose exits and runners the guards do not know.
    unguarded_endings: Words = ()
    # Languages in which line breaks and indentation mean nothing.
    free_form_endings: Words = ()
    json_with_comments: Globs = ()
    # Comments that a compiler obeys.
    directives: Patterns = ()
    generated_names: Patterns = ()

    test_names: Patterns = ()
    test_folders: Patterns = ()
    # Below these, a folder holds no tests whatever its name.
    source_folders: Patterns = ()
    # Files that configure checks and nothing else, and folders of them.
    settings_names: Patterns = ()
    settings_folders: Words = ()
    # Paths that a runner loads just because they exist. A patch may add only those that set tests up.
    auto_loaded: Patterns = ()
    test_setup_names: Words = ()

    # Names of files and folders that can answer for code that has since changed.
    caches: Globs = ()
    # Folders of installed packages: by their name, or by a file in them.
    installed_folders: Words = ()
    installed_marks: Words = ()
    # The marks of one that has an interpreter of its own, and is used by activating it.
    environment_marks: Words = ()
    # The marks of an installed folder that works read-only.
    read_only_marks: Words = ()
    # Installed folders that work read-only but for these places in them.
    written_inside: Mapping[str, Words] = {}
    # Places in an installed folder that hold the results of earlier checks.
    task_caches: Words = ()
    # Files in a build folder whose times decide what is built again.
    build_stamps: Globs = ()
    # Names and endings that no patch may touch, wherever they stand in a path.
    never_edited: Globs = ()
    # The ends of paths that an install leaves outside its own folder.
    install_endings: Words = ()
    # A folder under `vendor` with one of these was filled by an installer.
    vendor_marks: Words = ()
    # A committed folder of this name is others' code if it has one of these files.
    vendor_records: Mapping[str, Words] = {}
    # A new folder of this name is build output if one of these files lies beside it.
    output_folders: Mapping[str, Words] = {}
    output_endings: Words = ()


class Manifest(NamedTuple):
    """A file that says what a project depends on. Each reader takes its text, and may raise ValueError."""

    names: Globs
    # The part that is about dependencies. None if all of it is.
    dependencies: Callable[[str], object] | None = None
    # Each dependency with its version, as text to compare.
    entries: Callable[[str], Iterable[str]] = uncommented_lines
    # What it makes an installer run. A patch that changes this gets no network.
    install_code: Callable[[str], object] | None = None
    # Whether checks see a change of dependencies only after an install.
    needs_install: bool = False
    # The command that updates each lock file that it may have.
    lock_commands: Mapping[str, str] = {}


class VersionList(NamedTuple):
    """How to read the names and versions of dependencies in a manifest or a lock file."""

    # A pattern for the end of the path, from the start of a name.
    path: str
    read: Callable[[str], Iterable[tuple[str, str]]]
    order: VersionOrder


class DependencyFacts(NamedTuple):
    manifests: tuple[Manifest, ...] = ()
    lock_files: Globs = ()
    version_lists: tuple[VersionList, ...] = ()
    # Files that pin the language's own version.
    toolchain_files: Words = ()
    # Given a project's folder and the name that imports a dependency: where its source may be installed.
    # Each place is a folder of installed packages, and the file or folder in it. Nothing is run.
    installed_source: tuple[Callable[[Path, str], Iterable[tuple[Path, str]]], ...] = ()


class InlineTests(NamedTuple):
    """Tests that live inside source files. Each reader takes a file's text."""

    endings: Words
    # The lines of the examples in its documentation.
    examples: Callable[[str], list[str]]
    # The tokens of its test code.
    code: Callable[[str], list[str]] | None = None
    are_run: Callable[[CheckedProject], bool] | None = None
    # Given old tests that all still stand in the new ones, in order: whether they still do the same.
    are_intact: Callable[[list[str], list[str]], bool] | None = None
    # Given a path too: the modules that the file brings into the build, and where each may lie.
    modules: Callable[[str, str], Mapping[str, Sequence[str]]] | None = None


class GuardFacts(NamedTuple):
    """The ways in which a patch could pass the checks without fixing anything."""

    # Programs that check.
    check_tools: Patterns = ()
    # Commands that only prepare, other than those with a word such as `install`.
    preparing_commands: Patterns = ()
    # By a pattern for a task runner's call: a pattern for the names of its files.
    task_files: Mapping[str, str] = {}
    # Files with several purposes, by a pattern for their name. Given the text and the scripts that checks
    # run, each reader gives the parts that configure checks, under the words that describe them.
    check_settings: Mapping[str, Callable[[str, Set[str]], dict[str, Any]]] = {}
    # Those of them that stay open to a fix even if a check names them as its settings.
    shared_settings: Words = ()
    # By a file's name: the shell commands in it.
    commands_in: Mapping[str, Callable[[str], Iterable[str]]] = {}
    # Programs that run hooks, and given a project: the commands of the hooks that its checks run.
    hook_runners: Patterns = ()
    hook_commands: tuple[Callable[[CheckedProject], Iterable[str]], ...] = ()
    # Options and settings, by what they do to a check.
    leaves_tests_out: Patterns = ()
    picks_tests: Patterns = ()
    overlooks_failures: Patterns = ()

    # Each gives a test for the paths that this project's settings make tests.
    configured_tests: tuple[Callable[[CheckedProject], Callable[[str], bool]], ...] = ()
    inline_tests: tuple[InlineTests, ...] = ()
    # Each says what a new file would be loaded in place of, if anything.
    shadows: tuple[Callable[[CheckedProject, str], str | None], ...] = ()

    # Source that skips tests, or changes how the others run.
    skips: Patterns = ()
    # What runners offer for leaving a test out, or for overruling its result. In Python it is a dotted name,
    # and in other languages whole tokens with a space between them.
    skip_names: Patterns = ()
    skip_tokens: Patterns = ()
    # The starts of the names that a runner calls or reads by itself: in a module, and in a module or a class.
    module_hooks: Patterns = ()
    hooks: Patterns = ()
    # The starts of decorators that do the same with and without `()`.
    bare_decorators: Words = ()
    # Comments that a compiler or a runner reads in a file of tests, in either case.
    test_directives: Patterns = ()
    # Comments that silence a tool, and those that do so for a whole file.
    suppressions: Patterns = ()
    file_suppressions: Patterns = ()
    # Source that can tell whether it runs under test.
    detects_tests: Patterns = ()
    # Source that reaches into a runner, and the imports of code that rightly does.
    runner_internals: Patterns = ()
    runner_imports: Patterns = ()
    # Calls that end a process with the status that they are given.
    exit_functions: Patterns = ()
    # Calls that end it past every handler.
    hard_exits: Patterns = ()


class LogFacts(NamedTuple):
    """Reading the tools' output. Where a pattern must name something, its last group does."""

    # The start of a line that reports a failed test.
    failed_tests: Patterns = ()
    # For runners that spread a name over lines: given all lines, the names by the index of their first.
    find_failed_tests: tuple[Callable[[list[str]], Mapping[int, str]], ...] = ()
    # The start of a line below which one test's output stands, and of one after which none does.
    test_headings: Patterns = ()
    end_of_tests: Patterns = ()
    # The endings that a runner may print with a file in a test's name.
    test_file_endings: Patterns = ()
    # Places in a traceback that are not the project's.
    library_frames: Patterns = ()

    # The start of a formatter's line about a file. `{path}` stands for the file.
    unformatted: Patterns = ()
    # What a tool prints before the file of a finding, and between the file and the message.
    finding_prefixes: Patterns = ()
    finding_places: Patterns = ()
    # The rule in a linter's message, and the rules that only say that a file is not formatted.
    lint_rules: Patterns = ()
    format_rules: Words = ()
    # The rule, where it stands in the lines below the message.
    rule_links: Patterns = ()
    # For hook runners: given all lines, each failed hook's name and output.
    find_failed_hooks: tuple[Callable[[list[str]], Iterable[tuple[str, list[str]]]], ...] = ()
    # What a tool prints before the word that makes a line a warning.
    warning_prefixes: Patterns = ()
    # Words in the name or command of a CI step that checks the code.
    check_steps: Patterns = ()
    # Words by which a line objects to the code. They count only beside a usual word of failure.
    defects: Patterns = ()
    # The start of an error's line, and errors that come with every failure.
    errors: Patterns = ()
    boilerplate: Patterns = ()

    # Dependencies that cannot be met, or built.
    unresolvable: Patterns = ()
    unbuildable: Patterns = ()
    # A lock file that does not fit its manifest.
    stale_lock: Patterns = ()
    # An install that failed, after which the job goes on.
    skipped_environment: Patterns = ()
    # In lower case: a download while told to stay offline, and a failed one.
    offline: Patterns = ()
    network_errors: Patterns = ()
    # In lower case: the last try of an installer that only ever warns of the network.
    last_retries: Words = ()
    # What an installer says when it is given no index, which is nothing of the network.
    no_index: Words = ()

    # Why a check cannot start. A runner reports a missing compiler as failed tests.
    missing_programs: Patterns = ()
    missing_compilers: Patterns = ()
    # By the language's name.
    missing_modules: Mapping[str, str] = {}
    # By the runner's name: tests that the command names and that do not exist.
    missing_tests: Mapping[str, str] = {}
    # A script that a task runner started has failed.
    failed_scripts: Patterns = ()


class SandboxFacts(NamedTuple):
    """What confined tools need of the user's machine. Paths are in the home folder."""

    # Variables that are always set. `{home}` and `{temporary}` stand for the sandbox's folders.
    variables: Mapping[str, str] = {}
    offline_variables: Mapping[str, str] = {}
    # The user's variables that are passed on: always, and only with the network.
    passed_variables: Patterns = ()
    certificate_variables: Patterns = ()
    index_variables: Patterns = ()
    # Those that list files which an installer must be able to read.
    file_variables: Words = ()

    # The variable by which each version manager finds its installs, and their usual place.
    version_managers: Mapping[str, str] = {}
    # Variables that name a toolchain's folder, and the files by which such a folder is known.
    prefix_variables: Words = ()
    prefix_marks: Words = ()
    # Programs that need the folder in which they really lie, even if a system folder links to them.
    linked_programs: Words = ()
    # Given a folder of programs: those of the install that it was made from. They may raise OSError.
    base_folders: tuple[Callable[[Path], list[Path]], ...] = ()
    # Names of settings files that often hold a token for a package index.
    private_files: Words = ()

    # Linked read-only. A glob leaves the folder above it writable, for the tool's lock files.
    # `setup` gets only the tools, since it must be able to write to its own package caches.
    tools: Globs = ()
    packages: Globs = ()
    # Caches that work only when writable: folders, which take an overlay, and files, which are copied.
    overlaid: Words = ()
    copied: Words = ()
    # Caches that a tool reads from elsewhere, and the variable that names the folder above each.
    read_in_place: Mapping[str, str] = {}
    # What checks do not get of the home folder in which `setup` ran.
    setup_only: Globs = ()
    # The variable by which a user moves each folder.
    moved_by: Mapping[str, str] = {}
    # Files that say which index to use, with their other places. Only the lines with these keys are copied.
    index_settings: Mapping[str, Words] = {}
    index_keys: Patterns = ()


class CopyFacts(NamedTuple):
    """Making what is installed work in a private copy of the project."""

    # Each gives the copy's folders that come first on PATH, and the variables that go with them.
    activate: tuple[Callable[[CommandPlace], tuple[list[Path], dict[str, str]]], ...] = ()
    # The ends of the paths of text files in which installers write the project's absolute path.
    holds_paths: Patterns = ()
    # Caches in the home folder that are slow to fill, and that one copy may hand on to the others.
    shared_caches: Words = ()

    # For a replayed job: the user's variables that a runner lacks, and ours that keep a cache from filling.
    not_on_runner: Words = ()
    not_while_recording: Words = ()
    # Set where one of its steps runs again, and where it runs without the network.
    rerun_variables: Mapping[str, str] = {}
    offline_variables: Mapping[str, str] = {}


class ChannelManager(NamedTuple):
    """A version manager that installs and selects a language by itself."""

    # The channel or version that an action asks for.
    channel_of: Callable[[ActionUse], str]
    # The command that makes a channel the default.
    command: Callable[[str], str]


class Runtime(NamedTuple):
    """A language's interpreter or compiler, of which a CI job asks for a version."""

    version_command: str
    # Log lines that show its version, the most reliable first, and words of which each such line has one.
    in_log: Patterns = ()
    log_words: Words = ()
    # Official images besides that of its own name, and its other names in tool caches.
    images: Words = ()
    other_names: Globs = ()
    # Images of a tool, whose tags name this language and its version.
    tagged_images: Words = ()
    # Programs that choose among the versions on PATH, and the user's variables that choose one.
    version_pickers: Words = ()
    version_variables: Words = ()
    conda_package: str = ""
    # How many parts of a version must match.
    release_parts: int = 2
    # Given the version managers' folders: more folders that hold one install for each version.
    install_folders: Callable[[Mapping[str, Path]], list[Path]] | None = None
    # By an installer's name. Given a version and a folder: the command that installs it there.
    installers: Mapping[str, Callable[[str, Path], str]] = {}
    manager: ChannelManager | None = None
    # For an install that is not on PATH: the variable that names it, and the folder inside that it prefers.
    root_variables: Mapping[str, str] = {}
    # A command to run once such an install is on PATH.
    after_switch: str = ""
    # By a command that should succeed: the variables to set if it does not.
    fallback_variables: Mapping[str, Mapping[str, str]] = {}


class ActionCommand(NamedTuple):
    """The command that does what a GitHub action does."""

    # `{name=default}` stands for an input.
    command: str
    # Gives the script that installs the tool.
    install: Callable[[ActionUse], str] | None = None
    # Or else the tool's name in mise or conda-forge.
    toolchain: str = ""
    # The option for each further input. One that ends in `=` takes the input's value.
    options: Mapping[str, str] = {}


class CiFacts(NamedTuple):
    """Replaying a CI job."""

    runtimes: Mapping[str, Runtime] = {}
    # By an action's name.
    actions: Mapping[str, ActionCommand] = {}
    # The tool that an action installs, where its name does not tell.
    installed_by: Mapping[str, str] = {}
    # By a tool's name. Given that name too: the scripts that set it up. They may raise ValueError.
    setup_scripts: Mapping[str, Callable[[str, ActionUse], list[str]]] = {}
    # The inputs that keep an action from saving a cache, and the `action@version`s that are older than those.
    no_cache_inputs: Mapping[str, Mapping[str, str]] = {}
    before_caches: Patterns = ()
    # Inputs that make an action install the project's dependencies.
    installing_inputs: Words = ()
    # Variables of the job's machine. `{home}` stands for its home folder.
    variables: Mapping[str, str] = {}
    # Folders in that home that are on PATH, and those of the project that its own `setup` puts there.
    program_folders: Words = ()
    setup_folders: Words = ()
    # By a version manager's variable: its folder that must not be on PATH.
    hidden_folders: Mapping[str, str] = {}
    # Scripts by their name: those that stand before the real program, and those for a missing one.
    replacements: Mapping[str, str] = {}
    fallbacks: Mapping[str, str] = {}
    # More of the latter, for a job that has an image.
    image_fallbacks: Mapping[str, str] = {}
    # Each is given that home and the version managers' folders, before any step has run.
    prepare_home: tuple[Callable[[Path, Mapping[str, Path]], None], ...] = ()


class Ecosystem(NamedTuple):
    checks: CheckFacts = CheckFacts()
    runners: RunnerFacts = RunnerFacts()
    files: FileFacts = FileFacts()
    dependencies: DependencyFacts = DependencyFacts()
    guards: GuardFacts = GuardFacts()
    logs: LogFacts = LogFacts()
    sandbox: SandboxFacts = SandboxFacts()
    copies: CopyFacts = CopyFacts()
    ci: CiFacts = CiFacts()
