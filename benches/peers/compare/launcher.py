"""Runs a command, then prints a line with its exit status and its peak resident bytes.

A child's `ru_maxrss` starts at its parent's, and the harness holds whole data sets. Started from
this bare interpreter instead, no process is credited with more than about 10 MB it did not use.
"""

import os
import sys

_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
unit = 1 if sys.platform == "darwin" else 1024
print(f"\n{os.waitstatus_to_exitcode(status)} {usage.ru_maxrss * unit}")
