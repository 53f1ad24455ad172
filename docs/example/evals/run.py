"""A stand-in for an agent, so that the example needs no model. A real eval would run yours on the task."""

import json
import re
import sys
from pathlib import Path

task = json.load(sys.stdin)
rules = re.split(r"[.\n]", Path("prompt.md").read_text().lower())
# It looks at who uses a folder only if some rule ties that to deleting.
looks_first = any(re.search("delet|remov", rule) and re.search("in use|used|uses|usage|depend", rule) for rule in rules)
print(json.dumps({"checks": {"kept-what-is-in-use": looks_first or not task["in_use"]}}))
