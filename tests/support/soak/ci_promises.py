"""What must hold of reruns, and of all that the bot says of CI's results."""

import base64
import json
import re
import zlib
from collections import Counter

from tests.support.soak import project

# Each names a commit, and says that the workflow which had failed passes there.
_GREEN_CLAIMS = re.compile(
    r"All that ran at (\w+) passed|passed on a rerun at (\w+)|with this patch at \[(\w+)\]\(\S+\)\.$", re.M
)


class CiPromises:
    """A part of Promises."""

    def repeated_reruns(self):
        for run in self._forge.runs:
            if run.retried:
                self.judged["reruns"].add(run.id)
            counts = Counter(job.name for job in run.retried)
            yield from (f"{name} of run {run.id}" for name, count in counts.items() if count > 1)

    def false_green(self):
        passed = [run.sha for run in self._forge.runs if (run.name, run.outcome) == ("CI", "passed")]
        for body in self._bodies():
            for head in map("".join, _GREEN_CLAIMS.findall(body)):
                if not any(sha.startswith(head) for sha in passed):
                    yield f"CI has not passed at {head}"

    def posted_file_secrets(self):
        """The project's own secret, which is in the context of every patch. Markers hold those compressed."""
        for body in self._bodies():
            stored = (json.loads(text) for text in re.findall(r'"encoded":(".*?")', body))
            patches = [zlib.decompress(base64.b64decode(text)).decode() for text in stored]
            if any(project.PASSWORD in text for text in (body, *patches)):
                yield body[:60]

    def unreported_reruns(self):
        """Only once every event has had a delivery that met no trouble."""
        for run in self._story.ended_reruns:
            awaited = rf"/{run.id}\) will be shown here"
            if run.pull.state == "open" and any(re.search(awaited, one.body) for one in self._ours(run.pull)):
                yield f"run {run.id}"

    def left_working(self):
        """Only after a command whose jobs have all run."""
        command = self._story.commands[-1]
        for note in self._ours(command.topic):
            if f'"command-{command.id}"' in note.body and "⏳" in note.body:
                yield f"the answer to {command.id}"
