"""A test case that builds and runs athread programs."""

import json
import subprocess
from pathlib import Path
from typing import Any

from command_case import SWSIM, CommandCase

HOST_HEADERS = "#include <athread.h>\n#include <stdio.h>\n#include <stdlib.h>\nextern void SLAVE_FUN(f)();\n"
SLAVE_HEADERS = """\
#include <assert.h>
#include <math.h>
#include <slave.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern void *ldm_malloc(size_t);
extern void ldm_free(void *, size_t);
extern size_t get_allocatable_size();
#line 1
"""
ONE_SPAWN = """\
long data[4096] __attribute__((aligned(128)));
int main() { athread_init(); athread_spawn(f, data); athread_join(); printf("%ld\\n", data[0]); }
"""


class AthreadCase(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        if not (Path(SWSIM).parent / "athread/swsim-slave-cc").exists():
            self.skip("swsim was built without LLVM")

    def shell(self, script: str, *options: str, status: int = 0) -> "subprocess.CompletedProcess[str]":
        return self.swsim("athread", *options, "--", "sh", "-ec", script, status=status)

    def build(self, slave: str, host: str = ONE_SPAWN, slave_file: str = "slave.c", host_file: str = "host.c") -> None:
        """Makes ./program. The slave's lines count from its text's first."""
        self.write(slave_file, (SLAVE_HEADERS if slave_file.endswith(".c") else "") + slave)
        self.write(host_file, (HOST_HEADERS if host_file.endswith(".c") else "") + host)
        done = self.shell(f"sw5cc -slave -c {slave_file} -o slave.o; sw5cc -host -c {host_file} -o host.o;"
                          "sw5cc -hybrid host.o slave.o -o program")
        self.assertNotIn("ld:", done.stderr)

    def submit(self, *options: str, flags: str = "-b", status: int = 0) -> "subprocess.CompletedProcess[str]":
        """Leaves the result for `last`."""
        return self.shell(f"bsub -I -n 1 {flags} ./program", "--json", "result.json", *options, status=status)

    def last(self) -> Any:
        return json.loads(self.read("result.json"))
