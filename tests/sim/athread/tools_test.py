"""swsim athread, sw5cc, sw5ar and bsub as commands."""

import json
import shutil
import unittest

from athread_case import AthreadCase
from command_case import SWSIM


class Tools(AthreadCase):
    def test_the_status_and_the_output_are_the_commands(self) -> None:
        done = self.shell("echo out; exit 5", status=5)
        self.assertEqual((done.stdout, done.stderr), ("out\n", ""))
        self.refused(["athread", "--", "no-such-command"], "no-such-command")
        self.refused(["athread", "--set", "cpe.vector_lanes=8", "--", "true"], "4 lanes")

    def test_without_llvm_it_says_what_to_install(self) -> None:
        shutil.copy(SWSIM, self.folder / "swsim")
        self.assertIn("scripts/packages.sh athread", self.execute("./swsim", "athread", "--", "true", status=2).stderr)
        self.assertIn("scripts/packages.sh athread",
                      self.swsim("athread", "--", "/bin/true", status=2, env={"PATH": str(self.folder)}).stderr)

    def test_refusals_name_their_cause(self) -> None:
        self.write("a.c", "int main() {}")
        self.write("a.f90", "end")
        self.write("bad.S", "#define X\nf:\n\tvmadd $1,$2,$3,$4\n")
        for command, cause in [
                ("sw5f90 -c a.f90", "Fortran"), ("mpif90 a.o", "Fortran"), ("sw5cc -c a.f90", "Fortran"),
                ("swacc a.c", "OpenACC"), ("sw5cc -fopenacc a.c", "OpenACC"),
                ("sw5cc -host -fopenmp -c a.c", "-fopenmp"),
                ("sw5cc -slave -fpack-struct -c a.c", "-fpack-struct"), ("sw5cc -slave -c absent.c", "absent.c"),
                ("sw5cc -host -c a.c -o a.c", "overwrite"),
                ("sw5cc -slave -c bad.S", "bad.S:3: unknown instruction 'vmadd'"),
                ("bsub -n 2 true", "several MPI ranks"), ("bsub -N 1 -np 4 true", "several MPI ranks"),
                ("bsub -cgsp 65 true", "-cgsp"), ("bsub -frob true", "-frob"),
                ("bsub -I", "name the program"), ("bsub -I ./absent", "./absent")]:
            with self.subTest(command):
                self.assertIn(cause, self.shell(command, status=2).stderr)

    def test_archives_edited_assembly_and_the_flags_in_use(self) -> None:
        self.write("slave.c", "#include <slave.h>\nlong g(long);\nvoid f(long *out) { if (_MYID == 0) *out = g(41); }")
        self.write("g.c", "long g(long x) { return x + STEP; }")
        self.write("host.c", '#include <athread.h>\nextern SLAVE_FUN(f)();\nlong g(long x) { return -x; }\n'
                   'void main() { long out; athread_init(); athread_spawn(f, &out); athread_join(); '
                   'printf("%ld", g(out)); }')
        done = self.shell("""
            sw5cc.old -O3 -msimd -c slave.c
            sw5cc.new -slave -S g.c -D STEP=77 -O1 -g -std=c99 -Wall -fPIC -OPT:IEEE_arith=1 -LNO:simd=0 -CG:x=1
            sed s/77/78/ g.s > edited.S; sw5gcc -mslave -c edited.S -MMD -Werror
            sw5ar cr libk.a edited.o slave.o
            mpicc -c host.c -w -ver 5.421 -cpp
            mpif90 host.o -Xlinker -zmuldefs -L. -lk -lslave -lm_slave -lswperf -allshare -static -o program
            bsub -I -b -p -m 1 -q q_sw_expr -n 1 -np 4 -J name -sw3run ./absent -sw3runarg "-a 1" -o log program
            """, "--json", "-")
        self.assertEqual(json.loads(done.stdout)["workload"], "program")
        self.assertEqual(self.read("log"), "-119")
        self.assertIn("edited.o: edited.S", self.read("edited.d"))

    def test_a_missing_slave_function_is_named(self) -> None:
        self.write("slave.c", "void f() { absent(); absent(); }")
        self.write("host.c", "int main() {}")
        done = self.shell("sw5cc -slave -c slave.c; sw5cc -hybrid host.c slave.o", status=2)
        self.assertIn("slave_absent", done.stderr)

    def test_a_listing_assembles_and_runs(self) -> None:
        self.swsim("compile", "block.yaml", "--assembly", "block.s")
        self.shell("sw5cc -slave -c block.s")
        self.write("k.trace", "array x bytes=64\nkernel k ldm=64\narg r1, 0\nli r2, 1234567\n"
                   "global_store r2, [r1 + 8]\nend\nlaunch k(x)\n")
        self.swsim("compile", "k.trace", "--assembly", "listing.s")
        self.build(self.read("listing.s"), "extern void SLAVE_FUN(kernel0)(); long x[8], *arrays[] = {x};"
                   'int main() { athread_init(); athread_spawn(kernel0, arrays); athread_join(); '
                   'printf("%ld", x[1]); }',
                   slave_file="k.s")
        self.assertEqual(self.submit().stdout, "1234567")


if __name__ == "__main__":
    unittest.main()
