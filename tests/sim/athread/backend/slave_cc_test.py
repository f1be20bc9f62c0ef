"""Slave C: what it computes on a CPE, the code it gets, and what is refused."""

import os
import re
import shutil
import unittest
from pathlib import Path

from command_case import SOURCE, SWSIM, CommandCase
from random_c import random_program

COMPILER = Path(SWSIM).parent / "athread" / "swsim-slave-cc"
PROGRAMS = Path(__file__).parent / "programs"
ONE_CPE = "-DCPES=1 spawn_host.c"
PRINTED = "[ 4.000000e+00, 3.000000e+00, 2.000000e+00, 1.000000e+00 ]\n[ 0xff, 0x3, 0x2, 0x1 ]\n"


class CompilerCase(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        if not COMPILER.exists():
            self.skip("swsim was built without LLVM")
        shutil.copytree(PROGRAMS, self.folder, dirs_exist_ok=True)


class Results(CompilerCase):
    def output(self, host: str, slaves: list[str], flags: str = "-O2", stack: str = "-b", driver: str = "sw5cc") -> str:
        commands = [f"{driver} -host -O1 -ffp-contract=off -w -c {host} -o host.o",
                    *(f"sw5cc -slave {flags} -w -c {slave} -o {slave}.o" for slave in slaves),
                    f"{driver} -hybrid host.o {' '.join(slave + '.o' for slave in slaves)} -o program -lm -lm_slave",
                    f"bsub -I {stack} -n 1 -cgsp 64 ./program"]
        return self.swsim("athread", "--", "sh", "-ec", "\n".join(commands)).stdout

    def test_random_functions_agree_with_the_host(self) -> None:
        """SWSIM_SEEDS="100 200" tries that range instead."""
        for seed in range(*map(int, os.environ.get("SWSIM_SEEDS", "0 12").split())):
            with self.subTest(seed=seed):
                self.write("cases.h", random_program(seed))
                flags = ["-O2", "-O3", "-O0", "-O2", "-O1"][seed % 5] + " -ffp-contract=off"
                self.assertEqual(self.output("random_host.c", ["random_slave.c"], flags), "32 the same\n")

    def test_calls_data_and_assembly(self) -> None:
        for level, stack in [("-O0", "-b"), ("-O2", "-b"), ("-O2", "")]:
            with self.subTest(level=level, stack=stack):
                self.assertEqual(self.output(ONE_CPE, ["language.c", "kernel.S"], level, stack), "34 held\n")

    def test_intrinsics_on_a_cpe(self) -> None:
        for level in ["-O0", "-O2"]:
            self.assertEqual(self.output(ONE_CPE, ["intrinsics.c"], level), PRINTED + "65 held\n")

    def test_intrinsics_on_the_host(self) -> None:
        self.assertEqual(self.output("intrinsics.c", []), PRINTED + "65 held\n")
        shutil.copy(self.folder / "intrinsics.c", self.folder / "intrinsics.cpp")
        self.assertEqual(self.output("intrinsics.cpp", [], driver="sw5CC"), PRINTED + "65 held\n")

    def test_dma_and_buses_with_a_copy_of_the_vendors_header(self) -> None:
        self.write("dma.h", "#ifndef _DMA_H_INCLUDED\n#define _DMA_H_INCLUDED\nnot C\n#endif\n")
        self.assertEqual(self.output("-DCPES=64 spawn_host.c", ["mesh.c"]), "5 held\n")


class Code(CompilerCase):
    def compile(self, source: str, status: int = 0) -> str:
        """The assembly, or else the messages."""
        self.write("in.c", source)
        done = self.execute(str(COMPILER), "--headers", str(SOURCE / "sim/athread/include"), "in.c", "-o", "out.s",
                            status=status)
        return self.read("out.s") if status == 0 else done.stderr

    def mnemonics(self, assembly: str) -> list[str]:
        return re.findall(r"^\t([a-z]\w*)", assembly, re.MULTILINE)

    def first_loop(self, source: str) -> list[str]:
        loop = re.search(r"^(\.L\w+):\n((?:\t.*\n)*?\t.*,\1\n)", self.compile(source), re.MULTILINE)
        assert loop is not None
        return self.mnemonics(loop[2])

    def test_a_poll_is_a_load_a_compare_and_a_branch(self) -> None:
        self.assertEqual(self.first_loop("__thread_local volatile int r; void f() { while (r != 2); }"),
                         ["ldw", "cmpeq", "beq"])

    def test_no_load_passes_a_poll_a_request_or_a_bus(self) -> None:
        for event, mnemonic in [("while (!reply);", "ldw"), ("dma(d, 0, 0);", "dma"),
                                ('asm("getr %0" : "=r"(d));', "getr")]:
            code = self.mnemonics(self.compile(
                "#include <dma.h>\n__thread_local volatile int reply; __thread_local double data;\n"
                f"double f(dma_desc d) {{ double before = data; {event} return before + data; }}"))
            self.assertEqual([word for word in code if word in ("fldd", mnemonic)], ["fldd", mnemonic, "fldd"])

    def test_a_loop_has_folded_offsets_fused_products_and_its_loads_first(self) -> None:
        loop = self.first_loop("#include <simd.h>\ndoublev4 x[64], y[64];\n"
                               "void f(double a) { for (int i = 0; i < 64; ++i) y[i] += a * x[i]; }")
        self.assertEqual([word for word in loop if word in ("vldd", "vstd")], ["vldd"] * 8 + ["vstd"] * 4)
        self.assertEqual(loop.count("vmad"), 4)
        self.assertNotIn("ldl", loop)
        self.assertLessEqual(len(loop), 16 + 5)

    def test_scalar_code_is_not_vectorised(self) -> None:
        code = self.compile("void f(int* restrict x, int* y) { for (int i = 0; i < 64; ++i) x[i] += y[i]; }\n"
                            "double g(double* x) { return (x[0] + x[1]) * (x[2] + x[3]); }")
        self.assertEqual([word for word in self.mnemonics(code) if word.startswith("v")], [])

    def test_code_from_the_headers_has_the_users_line(self) -> None:
        code = self.compile("#include <simd.h>\ndoublev4 f(doublev4 a) {\n\n  return simd_vsqrtd(a);\n}\n")
        self.assertEqual(re.findall(r"\.file.*", code), ['.file 1 "in.c"'])
        self.assertRegex(code, r"\.loc 1 4\n\tvsqrtd")

    def test_get_and_put_are_as_long_as_the_vendors(self) -> None:
        library = (SOURCE / "sim/athread/lib/athread.s").read_text().replace("; ", "\n\t")
        for name, length in [("athread_get", 44), ("athread_put", 29)]:
            self.assertEqual(len(self.mnemonics(library.split(f"{name}:")[1].split(".end")[0])), length)

    def test_what_a_cpe_cannot_do_is_refused_with_its_line(self) -> None:
        many = ", ".join(f'"r"(p[{at}])' for at in range(30))
        for statement, cause in [
            ("*(long double*)p *= 3;", "long double"),
            ("*(__int128*)p /= p[2];", "128 bits"),
            ("__sync_fetch_and_add(p, 2);", "adds 1"),
            ("__sync_val_compare_and_swap(p, 1, 2);", "compare-and-swap"),
            ("_setjmp(p);", "setjmp"),
            ("g(1, *(doublev4*)p);", "variable arguments"),
            ("void* to[] = {&&a, &&b}; goto *to[*p]; a: g(1); b: g(2);", "not supported"),
            ('asm volatile("nop" : "=a"(*p));', "constraint"),
            ("*p = (long)__builtin_return_address(0);", "llvm.returnaddress"),
            (f'asm volatile("nop" :: {many});', "more registers"),
            ("*p = missing;", "undeclared identifier"),
        ]:
            with self.subTest(statement):
                source = f"#include <simd.h>\nvoid g(int, ...);\nvoid f(long* p) {{ {statement} }}"
                message = self.compile(source, status=2)
                self.assertIn("in.c:3:", message)
                self.assertIn(cause, message)


if __name__ == "__main__":
    unittest.main()
