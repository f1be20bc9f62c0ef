"""Athread programs give the right output, and cycles that can be worked out by hand."""

import json
import os
import shutil
import unittest
from typing import Any

from athread_case import AthreadCase
from command_case import SOURCE

RTC = 'static long now() { long time; asm("rtc %0" : "=r"(time)); return time; }\n'
LAUNCH_AND_JOIN = ("--set", "mpe.launch=1000", "--set", "mpe.join=100")


class WholePrograms(AthreadCase):
    def make(self, *options: str, **how: Any) -> Any:
        done = self.swsim("athread", "--json", "result.json", *options, "--", "make", "-sC", "copy", "run", **how)
        self.assertEqual(done.stdout, self.read("copy/expected.txt"))
        return self.last()

    def check_shared(self, name: str, functions: list[str]) -> None:
        shutil.copytree(self.shared(f"athread/{name}"), self.folder / "copy", copy_function=shutil.copyfile)
        (self.folder / "copy").chmod(0o755)
        first = self.make()
        self.assertEqual([kernel["name"] for kernel in first["kernels"]], functions)
        self.assertEqual(first["notices"], [])
        self.assertEqual(first["cycles"], sum(kernel["cycles"] for kernel in first["kernels"]))
        self.assertEqual(self.make("--timeline", "timeline.json", env={**os.environ, "PADDING": "x" * 1000}), first)
        self.assertGreater(self.make("--set", "memory.data_rate=1066MT/s")["cycles"], first["cycles"])

    def test_vector_add(self) -> None:
        self.check_shared("vector_add", ["add"])

    def test_stencil(self) -> None:
        self.check_shared("stencil", ["sweep"] * 3)

    def test_mesh_reduce(self) -> None:
        self.check_shared("mesh_reduce", ["reduce"])

    def test_asm_gemm(self) -> None:
        self.check_shared("asm_gemm", ["multiply"])

    def test_the_example_and_its_profile(self) -> None:
        shutil.copytree(SOURCE / "docs/examples/athread", self.folder / "copy")
        self.write("copy/expected.txt", "1024 of 1024 rows are right\n")
        result = self.make()
        functions = result["profile"]["functions"]
        self.assertEqual(sum(row["instructions"] for row in functions), result["instructions"])
        for cause in ("dma", "memory", "fetch", "bus", "barrier"):
            self.assertEqual(sum(row["breakdown"][cause] for row in functions),
                             result["statistics"][f"stall.{cause}"]["value"])
        self.assertEqual(sum(row["breakdown"]["issue"] for row in functions),
                         result["statistics"]["cpe.active_cycles"]["value"])
        hottest = result["profile"]["lines"][0]
        self.assertIn("while (reply != i + 2)", self.read("copy/slave.c").splitlines()[hottest["line"] - 1])
        self.assertGreater(hottest["breakdown"]["dma"], 0.9 * hottest["cycles"])


class Timing(AthreadCase):
    def test_a_loop_of_assembly_by_hand(self) -> None:
        """Each FMA waits 7 cycles for the one before, and the loop's other two instructions hide in those."""
        self.build("#define COUNT (10*100)\n.globl f\nf: ldi $2,COUNT\n1: vmad $1,$1,$1,$1\n"
                   "subl $2,1,$2\nbne $2,1b\nret\n",
                   "int main() { athread_init(); for (int i = 0; i < 2; i++) { athread_spawn(f, 0); "
                   "athread_join(); } }",
                   slave_file="k.S")
        text = self.submit(*LAUNCH_AND_JOIN).stderr
        cold, warm = (kernel["cycles"] for kernel in self.last()["kernels"])
        # The last FMA issues in cycle 6993, its branch 1 later; that and the return are each guessed wrong.
        self.assertEqual(warm, 1100 + 6993 + 1 + 6 + 6)
        self.assertEqual(cold - warm, 177)
        line = self.last()["profile"]["lines"][0]
        self.assertEqual((line["file"], line["line"], line["instructions"]), ("k.S", 4, 2 * 64 * 1000))
        self.assertEqual(line["breakdown"]["dependency"], 2 * 64 * (999 * 5 - 1))  # the first count waits for ldi
        self.assertIn("k.S:4 (f)", text)

    def test_every_clock_is_the_virtual_one(self) -> None:
        self.build("void f() { long start = RTC(); while (RTC() < start + 1450000); }", RTC + """
            #include <mpi.h>
            #include <sys/time.h>
            #include <time.h>
            int main() {
              struct timeval a, b;
              athread_init();
              gettimeofday(&a, 0); double wall = MPI_Wtime(); clock_t ticks = clock(); long cycles = now();
              athread_spawn(f, 0); athread_join();
              cycles = now() - cycles; ticks = clock() - ticks; wall = MPI_Wtime() - wall; gettimeofday(&b, 0);
              printf("%ld %f %ld %ld", cycles, wall * 1e6, ticks, b.tv_usec - a.tv_usec);
            }""")
        cycles, *microseconds = map(float, self.submit(flags="-b -cgsp 1").stdout.split())
        self.assertAlmostEqual(cycles, self.last()["cycles"], delta=30)
        for reading in microseconds:
            self.assertAlmostEqual(reading, cycles / 1450, delta=1.1)

    def test_the_host_works_while_its_cpes_do(self) -> None:
        self.build("void f() { long start = RTC(); while (RTC() < start + 500000); }", RTC + """
            long work(long n) { volatile long sum = 0; long start = now(); while (n--) sum += n; return now() - start; }
            int main() {
              athread_init();
              for (long n = 10000; n <= 1000000; n *= 100) {
                long start = now(); athread_spawn(f, 0); long own = work(n); athread_join();
                printf("%ld %ld\\n", own, now() - start);
              }
            }""")
        short, waited, long, busy = map(int, self.submit(flags="-b -cgsp 2").stdout.split())
        result = self.last()
        self.assertLess(short, 200000)
        self.assertAlmostEqual(waited, result["kernels"][0]["cycles"], delta=30)
        self.assertAlmostEqual(busy, long, delta=30)
        self.assertAlmostEqual(result["host_cycles_estimate"], long - result["kernels"][1]["cycles"], delta=300)

    def test_four_pthreads_drive_four_core_groups(self) -> None:
        self.build("void f(long *seen) { long start = RTC(); if (_MYID == 0) seen[_CGN]++; "
                   "while (RTC() < start + 50000); }",
                   """long seen[4];
            void *drive(void *unused) {
            athread_init(); for (int i = 0; i < 3; i++) { athread_spawn(f, seen); athread_join(); } }
            int main() {
              pthread_t threads[4];
              athread_init();
              for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, drive, 0);
              for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
              printf("%ld %ld %ld %ld", seen[0], seen[1], seen[2], seen[3]);
            }""")
        self.assertEqual(self.submit().stdout, "3 3 3 3")
        result = self.last()
        kernels = result["kernels"]
        self.assertAlmostEqual(result["cycles"] / sum(kernel["cycles"] for kernel in kernels), 0.25, delta=0.01)
        self.assertEqual(sum(result[f"cycles_{cause}"] for cause in kernels[0]["breakdown"]), result["cycles"])
        self.submit("--timeline", "timeline.json")
        self.assertEqual(self.last(), result)
        spawns = [event for event in json.loads(self.read("timeline.json"))["traceEvents"] if event["name"] == "f"]
        self.assertEqual(len({event["pid"] for event in spawns}), 4)
        self.assertIn("core_groups is 2", self.submit("--set", "core_groups=2", status=1).stderr)

    def test_cross_memory_has_every_controller(self) -> None:
        self.build("""__thread_local char buffer[32768]; __thread_local volatile int reply;
            void f(char *data) { athread_get(PE_MODE, data + _MYID * 32768, buffer, 32768, (void *)&reply, 0, 0, 0);
                                 while (!reply); }""",
                   "int main() { athread_init(); athread_spawn(f, malloc(64 * 32768)); athread_join(); }")
        self.submit()
        self.assertEqual(self.last()["statistics"]["crossbar.remote_transactions"]["value"], 0)
        self.submit(flags="-b -cross_size 100")
        remote = self.last()["statistics"]["crossbar.remote_transactions"]["value"]
        self.assertAlmostEqual(remote, 0.75 * 64 * 256, delta=200)

    def test_library_calls_cost_what_is_assumed(self) -> None:
        self.build("void f(long *data) { if (_MYID == 0) data[0] = 1000 * exp(data[1] + 1.0); }")
        self.assertEqual(self.submit("--set", "athread.math=12345").stdout, "2718\n")
        self.assertEqual(self.last()["statistics"]["cpe.library_cycles"]["value"], 12345)


class Habits(AthreadCase):
    """What the vendor's tools let pass."""

    def test_a_void_function_is_called_before_its_definition(self) -> None:
        self.build("void f(long *data) { put(data, 7); }\nvoid put(long *data, int value) { *data = value; }",
                   "long data; int main() { athread_init(); athread_spawn(f, &data); athread_join(); show(); }\n"
                   'void\nshow(void) { printf("%ld", data); }')
        self.assertEqual(self.submit().stdout, "7")

    def test_a_reply_word_that_is_not_volatile(self) -> None:
        self.build("""long buffer[4] __attribute__((section(".ldm"))); __thread_local int reply;
            void f(long *data) {
              athread_get(PE_MODE, data, buffer, 32, &reply, 0, 0, 0); while (reply != 1);
              if (_MYID == 0) data[4] = buffer[3];
            }""", "long data[5] = {1, 2, 3, 4};"
                   'int main() { athread_init(); athread_spawn(f, data); athread_join(); printf("%ld", data[4]); }')
        self.assertEqual(self.submit().stdout, "4")
        self.assertEqual(self.last()["notices"], [])

    def test_a_descriptor_whose_stride_is_never_set(self) -> None:
        self.build("""#include <dma.h>
            __thread_local long buffer[8]; __thread_local volatile int reply;
            __attribute__((noinline)) void get(intv8 bytes, long *data) {
              dma_desc request;
              dma_set_size(&request, bytes[0]); dma_set_op(&request, DMA_GET); dma_set_mode(&request, PE_MODE);
              dma_set_reply(&request, &reply); dma(request, data, buffer); dma_wait(&reply, 1);
            }
            void f(long *data) { if (_MYID) return; data[7] = 9; get(64 + _MYID, data); data[0] = buffer[7]; }""")
        self.assertEqual(self.submit().stdout, "9\n")

    def test_names_with_the_prefix_and_ldm_variables_declared_as_thread(self) -> None:
        self.build("__thread_local long para[4]; void slave_add(long amount) { para[2] += amount; }", """
            extern SLAVE_FUN(slave_add)(), SLAVE_FUN(add)(); extern long __thread para[];
            int main(int argc) {
              athread_init(); *(volatile long *)IO_addr(para[argc + 1], 9, 0) = 100;
              athread_spawn_group(1 << 9 | 1 << 4, slave_add, 20); athread_join_group(1 << 9 | 1 << 4);
              athread_enter64(); athread_spawn64(add, 3); athread_join64(); athread_leave64();
              printf("%ld %ld %ld", h2ldm(para[2], 9, 0), h2ldm(para[2], 4, 0), h2ldm(para[2], 5, 0));
            }""")
        self.assertEqual(self.submit().stdout, "123 23 3")

    def test_a_prefetch_beyond_an_array(self) -> None:
        self.build("""__thread_local char buffer[64]; __thread_local volatile int reply;
            void f(char *data) {
              reply = 0; athread_get(PE_MODE, data + (_MYID - 32) * 1000000, buffer, 64, &reply, 0, 0, 0);
              while (!reply);
            }""", """char fixed[64];
            int main() {
              char local[64], *arrays[] = {fixed, malloc(64), local};
              athread_init(); for (int i = 0; i < 3; i++) { athread_spawn(f, arrays[i]); athread_join(); }
            }""")
        self.submit()
        self.assertEqual((len(self.last()["kernels"]), self.last()["notices"]), (3, []))

    def test_static_arrays_of_gigabytes(self) -> None:
        self.build("extern char a[], b[]; void f() { b[1L << 31] = a[1L << 31] + 1; }",
                   "char a[(1L << 31) + 1], b[(1L << 31) + 1]; static int last;"
                   "int main() { a[1L << 31] = 4; athread_init(); athread_spawn(f, &last); athread_join();"
                   'printf("%d", b[1L << 31] + last); }')
        self.assertEqual(self.submit().stdout, "5")

    def test_files_in_gbk_with_windows_line_ends(self) -> None:
        for name, text in [("k.S", "# \u4ece\u6838\n.globl g\ng: mov 6,$0 /* \u6838 */\nret\n"),
                           ("k.s", "# \u4ece\u6838\n.globl h\nh: mov 7,$0\nret\n"),
                           ("slave.c", '// \u4ece\nvoid f() { printf("%d\\n", g() * h()); }\n'),
                           ("host.c", "#include <athread.h>\nextern SLAVE_FUN(f)(); /* \u4e3b */\n"
                            "main() { athread_init(); athread_spawn(f, 0); athread_join(); }\n")]:
            (self.folder / name).write_bytes(text.replace("\n", "\r\n").encode("gbk"))
        self.shell("sw5cc -slave -c k.S -o g.o; sw5cc -slave -c k.s slave.c;"
                   "sw5cc -hybrid host.c g.o k.o slave.o -o program")
        self.assertEqual(self.submit(flags="-b -cgsp 1").stdout, "42\n")


class Sharing(AthreadCase):
    def test_the_host_and_the_cpes_signal_each_other(self) -> None:
        self.build("""extern volatile long command, done; __thread_local volatile int bell;
            void f() {
              for (int round = 1; round <= 3; round++) {
              while (command != round); asm volatile("faal $31,0(%0)" :: "r"(&done)); }
              while (!bell);
              long spins = 0; while (bell != 2) spins++;
              if (_MYID == 0) done = spins > 100;
            }""", RTC + """volatile long command, done; extern int bell;
            int main() {
              athread_init(); athread_spawn(f, 0);
              for (int round = 1; round <= 3; round++) { usleep(10000); command = round; while (done != 64 * round); }
              for (int ring = 1; ring <= 2; ring++) {
              for (int i = 0; i < 64; i++) h2ldm(bell, i, 0) = ring; usleep(20); }
              athread_join();
              printf("%ld %ld", done, now());
            }""")
        done, cycles = map(int, self.submit().stdout.split())
        self.assertEqual(done, 1)
        self.assertAlmostEqual(cycles, 3 * 14.5e6, delta=3e5)
        self.assertLess(self.last()["instructions"], 1e7)

    def test_cpes_take_turns_through_main_memory(self) -> None:
        self.build("void f(volatile long *data) { while (data[1] != 63 - _MYID); "
                   "data[0] = data[0] * 3 % 1000003 + _MYID; data[1]++; }")
        expected = 0
        for cpe in reversed(range(64)):
            expected = expected * 3 % 1000003 + cpe
        self.assertEqual(self.submit().stdout, f"{expected}\n")

    def test_each_kind_of_variable(self) -> None:
        self.build("""__thread_local int kept = 5;
            __thread_local_fix int *where = 0; __thread long own = 100; long shared = 7;
            static int twice(int x) { return 2 * x; }
            int (*table[])(int) = {twice, abs};
            void f(long *out) { kept += _ROW;
            own += _COL; where = &kept; out[_MYID] = own + table[_MYID & 1](-*where) + shared; }""",
                   """long out[64]; extern long shared; extern int kept;
            int main() {
              athread_init(); h2ldm(kept, 10, 0) = 50;
              for (int i = 0; i < 2; i++) { athread_spawn(f, out); athread_join(); shared *= 2; }
              printf("%ld %ld %ld %d", out[0], out[10], out[63], h2ldm(kept, 63, 0));
            }""")
        self.assertEqual(self.submit().stdout, f"{100 - 10 + 14} {104 - 104 + 14} {114 + 19 + 14} 19")

    def test_fewer_cpes_and_single_ones(self) -> None:
        self.build("extern long sum[64]; void f(long amount) { sum[_MYID] += amount; }", """long sum[64];
            int main() {
              printf("%lx ", athread_idle());
              athread_init(); printf("%lx %d ", athread_idle(), athread_get_max_threads());
              athread_set_num_threads(3); athread_spawn(f, 1); printf("%lx ", athread_idle()); athread_join();
              athread_create(2, f, 10); athread_create(5, f, 20); athread_wait(2); athread_wait(5);
              for (int i = 0; i < 7; i++) printf("%ld,", sum[i]);
            }""")
        self.assertEqual(self.submit(flags="-b -cgsp 16").stdout, "0 ffff 16 0 1,1,11,0,0,20,0,")

    def test_the_ldm_heap(self) -> None:
        self.build("""void f(long *data) {
              size_t all = get_allocatable_size(); char *a = ldm_malloc(1000), *b = ldm_malloc(24);
              assert(all > 60000 && (long)a % 32 == 0 && b == a + 1024 && get_allocatable_size() == all - 1056);
              ldm_free(a, 1000); assert(ldm_malloc(512) == a); ldm_free(a, 512); ldm_free(b, 24);
              data[0] = ldm_malloc(all) == a;
            }""")
        self.assertEqual(self.submit().stdout, "1\n")

    def test_libc_on_a_cpe(self) -> None:
        self.build(r"""void f() {
              char text[40];
              if (_MYID != 3) return;
              sprintf(text, "%-4s|%+05d", "ab", _MYID); strcat(text, "!");
              printf("%s %zu %c %lx %.*f %g %hhd %% %u\n", text, strlen(text), 'x', -1L, 2,
              sqrt(_MYID), powf(_MYID, 2), 257, -1);
              fprintf(stderr, "from %d\n", _MYID);
              exit(_MYID + 4);
            }""")
        done = self.submit(status=7)
        self.assertEqual(done.stdout, "ab  |+0003! 11 x ffffffffffffffff 1.73 9 1 % 4294967295\n")
        self.assertIn("from 3\n", done.stderr)

    def test_sorting_and_sleeping_on_a_cpe(self) -> None:
        self.build("""int order(const void *a, const void *b) { return *(short *)a - *(short *)b; }
            void f(long *data) {
              short items[101]; long start = RTC();
              usleep(1000); assert((RTC() - start) / 1000 == 1450);
              for (int i = 0; i < 101; i++) items[i] = i * 37 % 101 * 300;
              qsort(items, 101, sizeof *items, order);
              for (int i = 0; i < 101; i++) data[0] += items[i] == i * 300;
            }""")
        self.assertEqual(self.submit(flags="-b -cgsp 1").stdout, "101\n")

    def test_a_cxx_host_with_threads(self) -> None:
        self.build("void f(double *v) { v[_MYID] += _MYID; }", """
            #include <athread.h>
            #include <condition_variable>
            #include <iostream>
            #include <numeric>
            #include <thread>
            #include <vector>
            extern "C" void SLAVE_FUN(f)(double*);
            int main() {
              std::vector<double> values(64, 1); std::mutex mutex; std::condition_variable changed; bool done = false;
              std::thread worker([&] {
                athread_init(); athread_spawn(f, values.data()); athread_join();
                std::lock_guard<std::mutex> lock(mutex); done = true; changed.notify_one();
              });
              { std::unique_lock<std::mutex> lock(mutex); changed.wait(lock, [&] { return done; }); }
              worker.join();
              try { values.at(64); } catch (const std::out_of_range&) {
              std::cout << std::accumulate(values.begin(), values.end(), 0.0); }
            }""", host_file="host.cpp")
        self.assertEqual(self.submit().stdout, "2080")

    def test_one_rank_of_mpi(self) -> None:
        self.build("void f() {}", r"""#include <mpi.h>
            int main(int argc, char **argv) {
              int size, count, periodic[] = {1, 0}, sizes[] = {0, 0}, left, right;
              double grid[3][3] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, got[4] = {0}, sum;
              MPI_Comm mesh; MPI_Datatype column; MPI_Request request; MPI_Status status;
              MPI_Init(&argc, &argv); MPI_Comm_size(MPI_COMM_WORLD, &size);
              MPI_Dims_create(size, 2, sizes); MPI_Cart_create(MPI_COMM_WORLD, 2, sizes, periodic, 0, &mesh);
              MPI_Cart_shift(mesh, 0, 1, &left, &right);
              MPI_Type_vector(3, 1, 3, MPI_DOUBLE, &column); MPI_Type_commit(&column);
              MPI_Irecv(got, 4, MPI_DOUBLE, left, MPI_ANY_TAG, mesh, &request);
              MPI_Send(&grid[0][1], 1, column, right, 9, mesh);
              MPI_Wait(&request, &status); MPI_Get_count(&status, MPI_DOUBLE, &count);
              MPI_Allreduce(&got[2], &sum, 1, MPI_DOUBLE, MPI_SUM, mesh);
              MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, mesh);
              MPI_Cart_shift(mesh, 1, 1, &left, &right);
              printf("%d %d %d %g %g %g %d", size, count, status.MPI_TAG, got[0], got[1], sum, left == MPI_PROC_NULL);
              MPI_Send(got, 1, MPI_DOUBLE, 1, 0, mesh);
            }""")
        done = self.submit(status=1)
        self.assertEqual(done.stdout, "1 3 9 2 5 8 1")
        self.assertIn("several MPI ranks", done.stderr)


if __name__ == "__main__":
    unittest.main()
