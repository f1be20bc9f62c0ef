"""What a wrong athread program is told."""

import json
import unittest

from athread_case import AthreadCase

GET = "athread_get(PE_MODE, {}, {}, {}, (void *)&reply, 0, 0, 0);"
BUFFERS = "__thread_local long buffer[512]; __thread_local volatile int reply;\n"


class Faults(AthreadCase):
    def faults(self, slave: str, *parts: str, flags: str = "-b", **files: str) -> None:
        self.build(slave, **files)
        done = self.submit("--timeline", "timeline.json", flags=flags, status=1)
        self.assertEqual(done.stdout, "")
        for part in parts:
            self.assertIn(part, done.stderr)
        self.assertIn(parts[0], self.last()["notices"][-1])
        self.assertIn("f", [event["name"] for event in json.loads(self.read("timeline.json"))["traceEvents"]])

    def test_a_reply_that_never_comes(self) -> None:
        self.faults(BUFFERS + f"void f(long *data) {{ {GET.format('data', 'buffer', 64)}\n"
                    "while (reply != (_MYID == 9 ? 2 : 1));\n}",
                    "slave.c:3: CPE 9 ", "deadlock", "holds 1")
        names = {event["name"] for event in json.loads(self.read("timeline.json"))["traceEvents"]}
        self.assertIn("dma", names)

    def test_a_barrier_that_one_cpe_misses(self) -> None:
        self.faults("void f() {\nif (_MYID != 63)\nathread_syn(ROW_SCOPE, 0xff);\n_MYID++; }",
                    "slave.c:3: CPE 56 ", "deadlock", "row barrier")

    def test_an_item_that_nobody_sends(self) -> None:
        self.faults(".globl f\nf:\n\tgetc $1\n\tret\n", "k.S:3: CPE 0 ", "deadlock", "column bus", slave_file="k.S")

    def test_a_flag_in_main_memory_that_nobody_sets(self) -> None:
        self.faults("void f(volatile long *flag) {\nwhile (!*flag);\n}", "slave.c:2: CPE 0 ", "deadlock", "main memory")

    def test_a_host_that_polls_for_deadlocked_cpes(self) -> None:
        self.build("void f(volatile long *flag) {\nwhile (!flag[1]);\nflag[0] = 1; }",
                   "volatile long flag[2]; int main() { athread_init(); athread_spawn(f, flag); while (!flag[0]); }")
        done = self.submit("--set", "athread.host_instruction=100", status=1)
        self.assertRegex(done.stderr, "slave.c:2: CPE 0 .*deadlock")

    def test_variables_larger_than_the_ldm(self) -> None:
        self.faults("__thread_local char small[100], large[66000];\nvoid f() { large[_MYID] = small[_MYID]; }",
                    "slave.c:2: CPE 0 ", "LDM overflow", "'large' of slave.c")
        self.submit("--set", "cpe.ldm=128KiB")

    def test_an_access_past_the_ldm(self) -> None:
        self.faults(BUFFERS + "void f() {\nbuffer[_MYID == 7 ? 9000 : _MYID] = 1;\n}", "slave.c:3: CPE 7 ",
                    "LDM overflow")

    def test_a_dma_past_the_ldm(self) -> None:
        self.faults(BUFFERS + f"void f(long *data) {{\n{GET.format('data', 'buffer + 8000', 4096)}\nwhile (!reply); }}",
                    "slave.c:3: CPE 0 ", "LDM overflow")

    def test_a_stack_that_meets_the_variables(self) -> None:
        self.faults("__thread_local char kept[60000];\n"
                    "int down(int n) { volatile char pad[200]; pad[n & 7] = n; return n ? down(n - 1) + pad[0] : 0; }\n"
                    "void f() { kept[0] = down(_MYID == 3 ? 100 : 2); }",
                    "slave.c:2: CPE 3 ", "stack overflow")
        self.submit(flags="")

    def test_a_frame_larger_than_the_ldm(self) -> None:
        self.faults("\nvoid f() { volatile double all[20000]; all[_MYID] = 1; }", "slave.c:2: CPE 0 ", "stack overflow")

    def test_an_ldm_malloc_that_fails(self) -> None:
        self.faults("void f() {\nvolatile int *p = ldm_malloc(70000);\np[1] = 1;\n}",
                    "slave.c:3: CPE 0 ", "null pointer", "warning: slave.c:2: CPE 0 ", "no room for 70000 bytes")

    def test_a_wild_load(self) -> None:
        self.faults("void f(long *data) {\nif (_MYID == 42) data[0] = *(volatile long *)0x123456789000;\n}",
                    "slave.c:2: CPE 42 ", "wild pointer", "0x123456789000")

    def test_a_wild_dma(self) -> None:
        self.faults(BUFFERS + f"void f(long *data) {{\n{GET.format('data + (1L << 33)', 'buffer', 64)}\n"
                    "while (!reply); }",
                    "slave.c:3: CPE 0 ", "wild pointer")

    def test_a_store_to_the_hosts_constants(self) -> None:
        self.faults("void f(volatile char *text) {\n*text = 1;\n}", "slave.c:2: CPE 0 ", "cannot be written",
                    host='int main() { athread_init(); athread_spawn(f, "text"); athread_join(); }')

    def test_a_wild_string_for_printf(self) -> None:
        self.faults('void f() {\nprintf("%s", (char *)0x7000000);\n_MYID++; }', "slave.c:2: CPE ", "wild pointer")

    def test_a_call_of_a_host_function(self) -> None:
        self.faults("void f(void (*g)()) {\ng();\n_MYID++; }", "slave.c:2: CPE 0 ", "host function",
                    host="int main() { athread_init(); athread_spawn(f, main); athread_join(); }")

    def test_a_misaligned_dma(self) -> None:
        self.faults(BUFFERS + f"void f(char *data) {{\n{GET.format('data + (_MYID == 5)', 'buffer', 64)}\n"
                    "while (!reply); }", "slave.c:3: CPE 5 ", "aligned to 4 bytes")

    def test_a_misaligned_vector(self) -> None:
        self.faults(".globl f\nf: vldd $1,-40($sp)\nret\n", "k.s:2: CPE 0 ", "not aligned to 32", slave_file="k.s")

    def test_the_dma_modes_that_nobody_knows(self) -> None:
        for mode in ("ROW_MODE", "BROW_MODE", "RANK_MODE"):
            self.faults(BUFFERS + "void f(long *data) {\n"
                        f"athread_get({mode}, data, buffer, 64, (void *)&reply, 0, 0, 8);"
                        "\nwhile (!reply); }", "slave.c:3: CPE 0 ", mode, "not published")

    def test_a_buffer_on_a_stack_in_main_memory(self) -> None:
        self.faults(f"void f(long *data) {{ long own[8]; volatile int reply = 0;\n{GET.format('data', 'own', 64)}\n"
                    "while (!reply); }", "slave.c:2: CPE ", "bsub -b", flags="")

    def test_code_without_a_return(self) -> None:
        self.faults(".globl f\nf: nop\nmov 1,$1\n", "k.s:3: CPE 0 ", "past the end", slave_file="k.s")

    def test_an_assertion(self) -> None:
        self.faults("void f() {\nassert(_MYID != 17);\n}", "slave.c:2: CPE 17 ", "_MYID != 17")

    def test_a_missing_join(self) -> None:
        self.faults("void f() {}", "athread_join is missing",
                    host="int main() { athread_init(); athread_spawn(f, 0); athread_spawn(f, 0); }")

    def test_a_spawn_after_the_halt(self) -> None:
        self.faults("void f() {}", "after athread_halt",
                    host="int main() { athread_init(); athread_spawn(f, 0); athread_join(); athread_halt();"
                         "athread_spawn(f, 0); }")


class Warnings(AthreadCase):
    def warnings(self, slave: str, output: str = "0\n") -> list[str]:
        self.build(slave)
        done = self.submit()
        self.assertEqual(done.stdout, output)
        notices: list[str] = self.last()["notices"]
        self.assertEqual(done.stderr.count("warning:"), len(notices))
        return notices

    def test_reading_before_the_reply(self) -> None:
        [warning] = self.warnings(BUFFERS + f"void f(long *data) {{ {GET.format('data', 'buffer', 64)}\n"
                                  "buffer[9] = *(volatile long *)buffer;\nwhile (!reply); }")
        self.assertRegex(warning, r"slave.c:3: CPE \d+ .*reads a DMA buffer before its reply.*get at slave.c:2")

    def test_overwriting_a_put_keeps_its_data(self) -> None:
        [warning] = self.warnings(BUFFERS + "void f(long *data) { if (_MYID) return; buffer[0] = 7;\n"
                                  "athread_put(PE_MODE, buffer, data, 64, (void *)&reply, 0, 0);\n"
                                  "*(volatile long *)buffer = 8; }", "7\n")
        self.assertRegex(warning, "slave.c:4: CPE 0 .*overwrites a DMA buffer")

    def test_a_buffer_whose_reply_came_unseen_is_free(self) -> None:
        self.assertEqual(self.warnings(
            BUFFERS + "void f(long *data) { long start = RTC(); if (_MYID) return; buffer[0] = 7;"
            "athread_put(PE_MODE, buffer, data, 64, (void *)&reply, 0, 0); while (RTC() < start + 9000);"
            "*(volatile long *)buffer = 8; }", "7\n"), [])

    def test_an_item_that_nobody_takes(self) -> None:
        [warning] = self.warnings('void f() {\nif (_MYID == 0) asm volatile("putr $1,3");\n}')
        self.assertRegex(warning, "slave.c:2: CPE 0 .*not drained: CPE 3 ")

    def test_freeing_what_was_not_allocated(self) -> None:
        [warning] = self.warnings(BUFFERS + "void f() { ldm_free(buffer, 8); _MYID++; }")
        self.assertRegex(warning, "slave.c:2: CPE 0 .*no block of ldm_malloc")


if __name__ == "__main__":
    unittest.main()
