"""Report a module that cannot be loaded, when the command's usual way to print errors needs it too."""

import json
import sys

from memcastle.model.installation import import_failure


def report_import_failure(error: Exception, wants_json: bool) -> int:
    """Print a failed import in the form of any other error, and return the exit status. Raise anything else."""
    failure = import_failure(error)
    if failure is None:
        raise error
    if wants_json or not (sys.stderr.isatty() or sys.stdout.isatty()):
        print(json.dumps(failure.to_json(), indent=2), file=sys.stderr)
    else:
        print(f"error: {failure.message} [{failure.code}]\n help: {failure.help}", file=sys.stderr)
    return 1
