"""The program that `hdl_tools` starts. It limits its own resources, and becomes Yosys or ABC.

Its arguments are the CPU seconds, the bytes of memory, and either a program with its arguments or
the folder of the pyosys wheel with a script. It imports nothing of dmmkit, so it starts at once.
"""

import os
import sys
from contextlib import suppress

if __name__ == "__main__":
    seconds, memory, program, *arguments = sys.argv[1:]
    with suppress(ImportError, ValueError):  # Windows has no limits, and macOS none on memory.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds) + 1))
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    if os.path.isfile(program):  # noqa: PTH113
        os.execv(program, [program, *arguments])
    sys.path.append(os.path.dirname(program))  # noqa: PTH120
    from pyosys import libyosys

    libyosys.run_pass(f"script {arguments[-1]}")
