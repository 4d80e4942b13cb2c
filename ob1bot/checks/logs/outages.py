"""Finds a cause outside the code: the network, a missing service, the machine or its credentials."""

import re
from dataclasses import dataclass

from ob1bot.checks.logs.failed_tests import MOST_NAMES, heading_name, name_parts, same_test
from ob1bot.checks.logs.severity import WARNING, Severity, bare, is_harmless
from ob1bot.core.redact import redact
from ob1bot.ecosystems import ALL, one_of

_NEAR_THE_END = 60
_MOST_LINES_WEIGHED = 2000
_MOST_INSTALLS = 10
_RUNNER = "The runner failed"
_DISK = "The disk is full"
_MEMORY = "The job was killed, probably for lack of memory"
_NETWORK = "A network request failed"
_OFFLINE = "A download is needed, and the network is switched off"
_SERVICE = "A service is missing"
# Matched against lower-case text.
_CAUSES = {
    _RUNNER: r"runner has received a shutdown signal|lost communication with the server|\(system failure\)"
    r"|cannot connect to the docker daemon|agent went offline|channelclosedexception|agent was removed"
    r"|remoting\.requestabortedexception"
    r"|failed to initialize container|failed to pull image|docker pull failed|preparation failed"
    r"|detected dubious ownership|[ug]id_map: operation not permitted",
    _DISK: r"no space left on device|enospc|not enough space on the disk|disk quota exceeded",
    "A storage limit was reached": r"to coordinator\.+ too large|artifact storage quota has been hit",
    _MEMORY: r"(?:exit code|exit status|exited with code):? 137\b|oomkilled|cannot allocate memory"
    r"|^killed$|\d killed {2}|signal: 9, sigkill|killed signal terminated|out of memory: kill",
    "A credential is missing or was refused": r"resource not accessible by integration|bad credentials"
    r"|input required and not supplied: \S*(?:token|key|password)|username and password required"
    r"|could not read username for|permission denied \(publickey|authentication failed for|eneedauth"
    r"|could not load credentials|unable to locate credentials|http basic: access denied"
    r"|unauthorized: (?:authentication required|incorrect username)"
    r"|returned error: 40[13]|permission to \S+ denied",
    # What an installer says when told to stay offline, as in the sandbox.
    _OFFLINE: "|".join(ALL.logs.offline),
    _NETWORK: r"could(?: not|n't) resolve (?:host|proxy)|temporary failure (?:in name resolution|resolving)"
    r"|name or service not known|no such host|unknownhostexception|getaddrinfo|eai_again|enotfound"
    r"|could not translate host name|network is unreachable|no route to host|handshake time(?:d )?out"
    r"|i/o timeout|etimedout|esockettimedout|econnreset|econnrefused|socket hang up|connection reset"
    r"|(?:connection|connect|read|operation) timed out|connection (?:to \S+ )?refused|actively refused"
    r"|(?:can't|cannot|could not|couldn't|failed to|unable to) (?:connect to|reach database)"
    r"|connect call failed|max retries exceeded with url|too many \d+ error responses|bad gateway"
    r"|service (?:temporarily )?unavailable|gateway time-?out|too ?many ?requests|rate limit exceeded"
    r"|(?:http(?: error| status| response)?|returned error|status code|response code|server response)"
    r"(?: is)?:? \(?(?:50[0234]|429)\b|50[0234] \(?(?:internal )?server error|remote end hung up|early eof"
    r"|remote end closed connection|hash sum mismatch|client\.timeout exceeded|incompleteread"
    r"|tls connection was non-properly|ssl_error_syscall"
    r"|certificate signed by unknown authority|unable to get local issuer certificate"
    r"|could not fetch content descriptor|failed to download action|error pulling image"
    r"|e(?:net|host)unreach|failed to establish a new connection|failed to lookup address|unknown host "
    r"|nodename nor servname|error sending request for url|after connection broken by|rpc failed; curl"
    r"|unexpected disconnect while"
    # How Landlock refuses a connection.
    r"|(?:port \d+ failed:|connect:|connecting to \S+) permission denied|connect eacces"
    r"|new connection: \[errno 13\]|" + "|".join(ALL.logs.network_errors),
}
_PATTERNS = {cause: re.compile(pattern) for cause, pattern in _CAUSES.items()}
# Rules out most lines quickly. Whatever a cause matches, this must match too.
_HINT = re.compile(
    r"connect|time|resol|host|space|enospc|quota|kill|137|memory|runner|server|system fail|agent|channel"
    r"|remoting|container|pull|prepar|access|credent|required|user|publickey|auth|service|addrinfo|eai_"
    r"|enotf|econn|network|socket|refused|reach|retries|many|gateway|limit|50[0234]|429|remote end|eof"
    r"|mismatch|incompl|ssl_|40[13]|denied|fetch|download|ownership|id_map|too large|certificate"
    r"|unreach|nodename|lookup|sending request|rpc failed|"
    + "|".join((*ALL.logs.offline, *ALL.logs.network_errors))
)
_RETRY = re.compile(r"retrying|will retry|trying again|retry in|tries remaining|retries left|waiting for")
# A task runner may go on to its other environments after one could not be installed.
_INSTALL_FAILED = one_of(*ALL.logs.skipped_environment)
_END_OF_TESTS = one_of(*ALL.logs.end_of_tests)
_CAPTURED = re.compile(r"-+ Captured \w+|Std(?:out|err):$")
_CHILD_FAILED = re.compile(r"CalledProcessError|Command failed|return_?code|exit[_ ]?(?:code|status)")
# Source code in a traceback, and assertions or mocks that quote an error.
_QUOTATION = re.compile(
    r"^(?:e +)?(?:assert|raise |throw |with |def |class |return |if |except|#|//|>? ?\d+ +\||[-+?] )"
    r"|assertion\w*(?:error|\b.*failed)|\bexpect(?:ed)?\b|\bwant\b|^(?:received|actual|left|right|got)\b"
    r"|side_effect|\b(?:mock(?:ed)?|simulated|fake|injected)[ (:]|^[\w.]+ += |^> {3}|^[\"']{3}"
    r"|new error\(|errors\.new\("
)
_COMPARISON = re.compile(
    r"assert .*(?:==|!=| in | is )|assertionerror: .*(?:!=|==)|\bexpected\b|\bwant\b|^expect\("
)
_EXIT_STATUS = re.compile(r"return_?code|exit_?code")
_HOST = re.compile(
    r"(?:://(?:[^\s/@]{1,200}@)?|host[=:]? ?['\"]?|lookup |enotfound |eai_again |resolve '|connect to |tcp "
    r"|etimedout |exception: )((?:[a-z0-9-]{1,63}\.){1,6}[a-z0-9]{1,20})\b"
)
_MADE_UP = re.compile(r"(?:^|\.)(?:example(?:\.\w+)?|test|invalid|local|localhost)$|^(?:127|0|192\.0\.2)\.")
_SERVICES = {
    "PostgreSQL": ("5432", "postgres|psycopg|asyncpg|pg::|pgsql"),
    "MySQL": ("3306", "mysql|mariadb"),
    "Redis": ("6379", "redis|valkey"),
    "MongoDB": ("27017", "mongo"),
    "RabbitMQ": ("5672", "rabbitmq|amqp"),
    "Elasticsearch": ("9200", "elasticsearch|opensearch"),
    "Kafka": ("9092", "kafka"),
    "Memcached": ("11211", "memcache"),
    "SQL Server": ("1433", "sqlserver|mssql"),
}
_ADDRESS = re.compile(
    r"(?:server at|host=|server on) ?[\"'`]?([\w.:-]+?)[\"'`]?(?: \([^)]*\))?,? port[ =](\d+)"
    r"|\('([\w.:]+)', (\d+)"
    r"|(?<![\w./-])(localhost|[\d.]{7,15}|\[?::1\]?|[a-z][\w-]*)`?(?::| port )`?(\d{4,5})\b"
    r"|(?:server on|host name|socket) [\"']([^\"']+)[\"']()"
)


@dataclass
class Outage:
    place: int
    cause: str
    detail: str
    # A test can fake any error, so a test's error counts only if it names something real.
    is_concrete: bool

    @property
    def reason(self) -> str:
        return f"{self.cause}: {self.detail}"


def find_outage(lines: list[str], severities: list[Severity], tests: dict[int, str]) -> Outage | None:
    """The outage that explains the failure. One that the job survived, or that a test quotes, does not."""
    suspects = [place for place, line in enumerate(lines) if _HINT.search(line.lower())]
    half = _MOST_LINES_WEIGHED // 2
    weighed = sorted({*suspects[:half], *suspects[-half:]})
    outages = [outage for place in weighed if (outage := _outage_at(lines, place, tests))]
    late = _near(len(lines), lines, outages)
    if tests:
        fatal = [one for one in late if one.cause in (_RUNNER, _MEMORY) and one.place > max(tests)]
        return fatal[0] if fatal else _behind_every_test(lines, outages, tests)
    given_up = [place for place, line in enumerate(lines) if _INSTALL_FAILED.search(line[:400])]
    late = late or [one for place in given_up[:_MOST_INSTALLS] for one in _near(place, lines, outages)]
    # A compiler may report a failed download at the line that imports the module.
    explained = {outage.place for outage in outages if outage.is_concrete}
    defects = [
        place
        for place, severity in enumerate(severities)
        if severity is Severity.DEFECT and place not in explained
    ]
    if defects:
        late = [one for one in late if one.cause in (_RUNNER, _DISK, _MEMORY) and one.place >= defects[-1]]
    return max(late, key=lambda one: (one.cause == _SERVICE, one.is_concrete, one.place), default=None)


def _near(end: int, lines: list[str], outages: list[Outage]) -> list[Outage]:
    """Those shortly before `end`. A stack trace can be of any length, so it does not count as distance."""
    outside_traces = [place for place in range(end) if not _is_frame(lines, place)]
    start = min(outside_traces[-_NEAR_THE_END:], default=0)
    return [outage for outage in outages if start <= outage.place < end]


def _is_frame(lines: list[str], place: int) -> bool:
    line = lines[place].lstrip()
    is_source = place > 0 and lines[place - 1].lstrip().startswith("File ") and lines[place].startswith(" ")
    return line.startswith(("at ", "File ", "^^", "~~")) or is_source


def _outage_at(lines: list[str], place: int, tests: dict[int, str]) -> Outage | None:
    line = bare(lines[place])
    message = line.replace(tests[place], "") if place in tests else line
    text = message.lower()
    found = next(((cause, hit) for cause, rule in _PATTERNS.items() if (hit := rule.search(text))), None)
    if not found or is_harmless(line) or heading_name(line) or _QUOTATION.search(text):
        return None
    cause, hit = found
    # An installer may give the true cause only as a hint below its error.
    if not (cause == _OFFLINE and text.startswith("hint:")) and _was_survived(lines, place):
        return None
    detail = _words_around(redact(message), hit[0])
    if cause != _NETWORK:
        return Outage(place, cause, detail, cause in (_RUNNER, _OFFLINE) or (cause == _DISK and "/" in text))
    around = " ".join([text, *lines[max(0, place - 2) : place + 2]]).lower()
    if service := _missing_service(around):
        return Outage(place, _SERVICE, redact(service), True)
    return Outage(place, cause, detail, any(not _MADE_UP.search(host) for host in _HOST.findall(around)))


def _words_around(line: str, phrase: str) -> str:
    end = max(0, line.lower().find(phrase)) + len(phrase)
    start = max(0, end - 200)
    return ("…" if start else "") + line[start : end + 80].removeprefix("E ").strip("│ ")


def _was_survived(lines: list[str], place: int) -> bool:
    line, *following = (line.lower() for line in lines[place : place + 3])
    if any(words in line for words in ALL.logs.last_retries):
        return not any("error" in one for one in following)
    return bool(WARNING.search(bare(line)[:60]) or any(map(_RETRY.search, [line, *following[:1]])))


def _missing_service(text: str) -> str | None:
    addresses = [[part for part in match if part] for match in _ADDRESS.findall(text)]
    for service, (port, clients) in _SERVICES.items():
        if on_its_port := [address for address in addresses if address[1:] == [port]]:
            return f"nothing answers for {service} at {':'.join(on_its_port[0])}."
        # A package's name in a download's address is not a client.
        if re.search(clients, text) and "http" not in text and addresses:
            return f"nothing answers for {service} at {':'.join(addresses[0])}."
    return None


def _behind_every_test(lines: list[str], outages: list[Outage], tests: dict[int, str]) -> Outage | None:
    """One failed test with another cause is enough to make it the code's failure."""
    concrete = {outage.place: outage for outage in outages if outage.is_concrete}
    if not concrete:
        return None
    failed = list(dict.fromkeys(map(name_parts, tests.values())))[:MOST_NAMES]
    output = _output_by_test(lines, tests)
    explained = []
    for test in failed:
        places = [place for name, some in output.items() if same_test(name, test) for place in some]
        own = [concrete[place] for place in _not_just_printed(lines, places, tests) if place in concrete]
        if any(_compares_values(lines[place]) for place in places if place not in tests):
            return None
        if own:
            explained.append(own[0])
        elif sum(place not in tests and not heading_name(lines[place]) for place in places) > 1:
            return None
    return explained[0] if explained else None


def _not_just_printed(lines: list[str], places: list[int], tests: dict[int, str]) -> list[int]:
    """What a test printed explains its failure only if that was a program's, which the test ran."""
    start = next((place for place in places if _CAPTURED.match(bare(lines[place]))), len(lines))
    raised = [place for place in places if place < start or place in tests]
    return places if any(_CHILD_FAILED.search(lines[place]) for place in raised) else raised


def _compares_values(line: str) -> bool:
    text = bare(line).lower()
    is_source = (line.startswith("    ") and text.startswith(("assert ", "#", "def "))) or "|" in text[:8]
    return not is_source and bool(_COMPARISON.search(text)) and not _EXIT_STATUS.search(text)


def _output_by_test(lines: list[str], tests: dict[int, str]) -> dict[tuple[str, ...], list[int]]:
    output: dict[tuple[str, ...], list[int]] = {}
    owner: list[int] = []
    for place, line in enumerate(lines):
        if name := tests.get(place) or heading_name(line):
            owner = output.setdefault(name_parts(name), [])
        elif _END_OF_TESTS.match(bare(line)) or is_harmless(line) or line.startswith(("= ", "##[error]")):
            owner = []
        owner.append(place)
        # A summary gives each test one line.
        if place in tests and "::" in line:
            owner = []
    return output
