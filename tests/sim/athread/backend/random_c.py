"""Writes random C functions that have no undefined behaviour, so that every machine must agree on their results.

`python3 random_c.py SEED` prints one program. It needs programs/random_support.h.
"""

import random
import sys
from typing import Callable

INTEGERS = {"signed char": 8, "unsigned char": 8, "short": 16, "unsigned short": 16,
            "int": 32, "unsigned": 32, "long": 64, "Word": 64}
REALS = ["float", "double"]
SCALARS = [*INTEGERS, "int", "long", *REALS, *REALS]
VECTORS = {"doublev4": ("double", 4), "floatv4": ("float", 4), "intv8": ("int", 8), "uintv8": ("unsigned", 8),
           "int256": ("long", 4), "uint256": ("Word", 4)}
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
ARRAY = 16
EACH = f"for (int i = 0; i < {ARRAY}; ++i)"


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.lines = ['#include "random_support.h"']
        self.members: dict[str, list[tuple[str, str]]] = {}
        self.functions: list[tuple[str, str, list[str]]] = []
        self.variables: list[tuple[str, str]] = []
        self.arrays: list[tuple[str, str]] = []
        self.counters: list[str] = []
        self.calls_left = 0

    def one_of(self, *makers: Callable[[], str]) -> str:
        return self.pick(makers)()

    def any_type(self) -> str:
        return self.pick([*SCALARS, *VECTORS, *self.members])

    def number(self) -> str:
        bits = self.pick([2, 4, 8, 9, 15, 16, 17, 31, 32, 33, 53, 63, 64])
        some = self.random.getrandbits(bits)
        value = self.pick([some, (1 << bits) - 1, 1 << bits - 1, -some, self.random.getrandbits(9) << bits])
        return f"{value % 2**64:#x}ul"

    def place(self, kind: str, depth: int = 1) -> str:
        """Something of that type that can be read or assigned."""
        places = [name for name, its_kind in self.variables if its_kind == kind] * 2
        places += [f"{name}.{member}" for name, its_kind in self.variables
                   for member, member_kind in self.members.get(its_kind, []) if member_kind == kind]
        arrays = [name for name, its_kind in self.arrays if its_kind == kind]
        if arrays and self.random.random() < 0.4:
            if self.counters and self.random.random() < 0.7:
                return f"{self.pick(arrays)}[{self.pick(self.counters)} + {self.random.randrange(4)}]"
            index = self.value("unsigned", depth - 1) if depth > 0 else self.number()
            return f"{self.pick(arrays)}[{index} % {ARRAY}]"
        return self.pick(places) if places else ""

    def condition(self, depth: int) -> str:
        kind = self.pick(SCALARS)
        if depth > 1 and self.random.random() < 0.3:
            return f"(!{self.condition(depth - 1)} {self.pick(['&&', '||', '^'])} {self.condition(depth - 1)})"
        right = self.pick(["0", "1", f"({kind})-1", self.value(kind, depth - 1), self.value(kind, depth - 1)])
        return f"({self.value(kind, depth - 1)} {self.pick(COMPARISONS)} {right})"

    def value(self, kind: str, depth: int) -> str:
        if depth <= 0 or kind in self.members:
            place = self.place(kind, depth) if self.random.random() < 0.85 else ""
            return place or self.literal(kind)
        if self.random.random() < 0.08:
            yes, no = self.value(kind, depth - 1), self.value(kind, depth - 1)
            return f"(({kind})({self.condition(depth)} ? {yes} : {no}))"
        lanes = [vector for vector, (lane, _) in VECTORS.items() if lane == kind]
        if lanes and self.random.random() < 0.1:
            index = self.pick([self.number(), self.number(), self.value("unsigned", 0)])
            return f"({self.value(lanes[0], depth - 1)})[{index} % {VECTORS[lanes[0]][1]}]"
        make = self.integer if kind in INTEGERS else self.real if kind in REALS else self.vector
        return f"(({kind})({make(kind, depth)}))"

    def literal(self, kind: str) -> str:
        if kind in INTEGERS:
            return f"(({kind}){self.number()})"
        if kind in REALS:
            return f"(({kind}){self.pick([0.0, -0.0, 1.0, 0.5, -3.0, 1e30, self.random.uniform(-9, 9)])!r})"
        if kind in VECTORS:
            lane, count = VECTORS[kind]
            return f"simd_set_{kind}({', '.join(self.literal(lane) for _ in range(count))})"
        return f"(({kind}){{{', '.join(self.value(member, 0) for _, member in self.members[kind])}}})"

    def integer(self, kind: str, depth: int) -> str:
        def a() -> str:
            return self.value(kind, depth - 1)

        bits = INTEGERS[kind]
        wrapping, suffix, width = ("(Word)", "l", 64) if bits == 64 else ("(unsigned)", "", 32)
        return self.one_of(
            lambda: f"{wrapping}{a()} {self.pick('+-*&|^')} {a()}",
            lambda: f"{wrapping}{a()} {self.pick('+-+-*')} {a()}",
            lambda: f"{wrapping}{a()} {self.pick('+-*&|^')} {self.pick([self.literal(kind), *'35679'])}",
            lambda: f"{self.pick('-~!')}{wrapping}{a()}",
            lambda: f"{wrapping}{a()} << ({a()} & {width - 1})",
            lambda: f"{a()} >> ({self.pick([a(), self.number()])} & {width - 1})",
            lambda: f"DIVIDE({kind}, {a()}, {self.pick('/%')}, {self.pick([a(), self.literal(kind), *'3478'])})",
            lambda: self.value(self.pick(list(INTEGERS)), depth - 1),
            lambda: self.condition(depth),
            lambda: f"{self.pick(['to_long', 'to_word', 'to_int', 'to_unsigned', 'float_bits'])}"
                    f"({self.value(self.pick(REALS), depth - 1)})",
            lambda: self.one_of(
                lambda: f"__builtin_{self.pick(['popcount', 'clz', 'ctz'])}{suffix}({a()} | {self.pick('1248')})",
                lambda: f"__builtin_{self.pick(['rotateleft', 'rotateright'])}{bits}({a()}, {a()})",
                lambda: f"__builtin_{self.pick([f'bswap{max(bits, 16)}', f'bitreverse{bits}'])}({a()})",
                lambda: f"{self.pick(['CHECKED', 'SATURATED'])}"
                        f"({kind}, {self.pick(['add', 'sub', 'mul'])}, {a()}, {a()})",
                lambda: f"__builtin_elementwise_{self.pick(['min', 'max'])}(({kind}){a()}, ({kind}){a()})"))

    def real(self, kind: str, depth: int) -> str:
        def a() -> str:
            return self.value(kind, depth - 1)

        suffix = "f" if kind == "float" else ""
        return self.one_of(
            lambda: f"{a()} {self.pick('+-*/')} {a()}",
            lambda: f"{a()} {self.pick('+-*')} {a()}",
            lambda: f"-{a()}",
            lambda: self.value(self.pick(SCALARS), depth - 1),
            lambda: f"__builtin_fma{suffix}({a()}, {a()}, {a()})",
            lambda: self.one_of(
                lambda: f"__builtin_sqrt{suffix}(__builtin_fabs{suffix}({a()}))",
                lambda: f"__builtin_{self.pick(['floor', 'ceil', 'trunc'])}{suffix}({a()})",
                lambda: f"__builtin_copysign{suffix}({a()}, tame({a()}))",
                lambda: f"__builtin_{self.pick(['fmin', 'fmax'])}{suffix}({a()}, {a()}) + 0"))

    def vector(self, kind: str, depth: int) -> str:
        def a() -> str:
            return self.value(kind, depth - 1)

        def call(names: list[str], sources: int) -> str:
            return f"simd_{self.pick(names)}({', '.join(a() for _ in range(sources))})"

        lane, count = VECTORS[kind]
        shift = self.pick([f"{self.number()} % 256", f"{self.value('unsigned', 0)} % 256"])
        picks = ", ".join(str(self.random.randrange(2 * count)) for _ in range(count))
        makers = [
            lambda: self.value(lane, depth - 1),
            lambda: f"simd_set_{kind}({', '.join(self.value(lane, 0) for _ in range(count))})",
            lambda: f"simd_vshff({a()}, {a()}, {shift})",
            lambda: f"__builtin_shufflevector({a()}, {a()}, {picks})",
            lambda: f"simd_vins{'f' if count == 4 else 'w'}{self.random.randrange(count)}"
                    f"(({lane}){self.value(lane, 0)}, {a()})"]
        if lane in REALS:
            size = kind[0].replace("f", "s")
            return self.one_of(
                *makers,
                lambda: f"{a()} {self.pick('+-*/')} {a()}",
                lambda: f"-{a()} {self.pick('+-*')} {a()}",
                lambda: self.value(self.pick(["floatv4", "doublev4"]), depth - 1),
                lambda: f"__builtin_convertvector({self.value('int256', depth - 1)}, {kind})",
                lambda: call(f"vadd{size} vsub{size} vmul{size} vdiv{size} vfcmpeq vfcmplt vfcmple".split(), 2),
                lambda: call(f"vma{size} vms{size} vnma{size} vnms{size} vseleq vsellt vselle".split(), 3))
        unsigned = "(uintv8)" if count == 8 else "(uint256)"
        return self.one_of(
            *makers,
            lambda: f"{unsigned}{a()} {self.pick('+-*&|^')} {unsigned}{a()}",
            lambda: f"{a()} >> ({lane})({shift} % 32)",
            lambda: f"{unsigned}{a()} << ({unsigned}{a()} & 31)",
            lambda: f"{a()} {self.pick(COMPARISONS)} {a()}",
            lambda: self.value(self.pick(["intv8", "uintv8", "int256", "uint256"]), depth - 1),
            lambda: call(["vandw", "vbicw", "vbisw", "vornotw", "vxorw", "veqvw"] +
                         (["vaddw", "vsubw"] if count == 8 else ["vaddl", "vsubl"]), 2),
            lambda: f"simd_{self.pick(['sllow', 'srlow'] + (['vsllw', 'vsrlw', 'vsraw'] if count == 8 else []))}"
                    f"({a()}, {shift})")

    def assignment(self) -> str:
        kind = self.pick(self.variables + self.arrays)[1]
        value = self.value(kind, self.random.randrange(1, 4))
        return f"{{ {kind} t = {value}; {self.place(kind) or 't'} = t; }}"

    def call(self) -> str:
        if not self.functions or self.calls_left == 0 or len(self.counters) > 1:
            return self.assignment()
        self.calls_left -= 1
        name, result, parameters = self.pick(self.functions)
        callee = self.pick([name, name, f"((__typeof__({name})* volatile){{{name}}})"])
        arguments = ", ".join(self.value(kind, 1) for kind in parameters)
        return f"{{ {result} t = {callee}({arguments}); {self.place(result) or 't'} = t; {self.digest('t', result)} }}"

    def unaligned(self) -> str:
        kind = self.pick(list(VECTORS))
        arrays = [name for name, lane in self.arrays if lane == VECTORS[kind][0]]
        if not arrays:
            return self.assignment()
        source, target = f"{self.pick(arrays)} + {self.value('unsigned', 0)} % 8", self.pick(arrays)
        return f"{{ {kind} t; simd_load{self.pick('ue')}(t, {source}); {self.digest('t', kind)} " \
               f"{kind} u = {self.value(kind, 1)}; unsigned at = {self.value('unsigned', 0)} % 8; " \
               f"simd_storeu(u, {target} + at); }}"

    def pun(self) -> str:
        """Reads an integer from anywhere in a stored value, which the optimiser then forwards."""
        stored, read = self.pick(["intv8", "uint256", "long"]), self.pick(list(INTEGERS))
        at = self.random.randrange(1 if stored == "long" else 24)
        return f"{{ {stored} t = {self.value(stored, 1)}; {read} u; __builtin_memcpy(bytes, &t, sizeof t); " \
               f"__builtin_memcpy(&u, bytes + {at}, sizeof u); {self.digest('u', read)} }}"

    def loop(self, depth: int) -> str:
        counter = f"i{len(self.counters)}"
        trips = self.pick([str(self.random.randrange(2, 12)), f"(int)({self.value('unsigned', 0)} % 12)"])
        self.counters.append(counter)
        body = self.block(depth - 1)
        if self.random.random() < 0.3:
            body += f"\nif {self.condition(1)} {self.pick(['break', 'continue'])};\n{self.assignment()}"
        self.counters.pop()
        return f"for ({self.pick(['int', 'long', 'unsigned'])} {counter} = 0, end{counter} = {trips}; " \
               f"{counter} < end{counter}; ++{counter}) {{\n{body}\n}}"

    def switch(self, depth: int) -> str:
        scale = self.pick([1, 1, -3, 100000])
        cases = "".join(f"case {label * scale}: {self.block(depth - 2)} {self.pick(['break;', 'break;', ''])}\n"
                        for label in self.random.sample(range(8), 5))
        return f"switch ((int)({self.value('unsigned', 1)} % 8) * {scale}) {{\n{cases}default: {self.assignment()}\n}}"

    def block(self, depth: int) -> str:
        makers = [self.assignment] * 3 + [self.call, self.unaligned, self.pun]
        if depth > 0:
            makers += [lambda: self.loop(depth), lambda: self.loop(depth), lambda: self.switch(depth),
                       lambda: f"if {self.condition(2)} {{\n{self.block(depth - 1)}\n}} "
                               f"else {{\n{self.block(depth - 1)}\n}}"]
        return "\n".join(self.one_of(*makers) for _ in range(self.random.randrange(1, 3)))

    def digest(self, name: str, kind: str) -> str:
        if kind in self.members:
            return " ".join(self.digest(f"{name}.{member}", its_kind) for member, its_kind in self.members[kind])
        if kind in VECTORS:
            return f"hash = mix_{kind}(hash, {name});"
        return f"hash = mix(hash, {f'real_bits({name})' if kind in REALS else name});"

    def structure(self, name: str) -> None:
        pool = self.pick([SCALARS, ["float", "int"], ["unsigned char", "short"], ["int"], SCALARS + [*VECTORS]])
        self.members[name] = [(f"m{at}", self.pick(pool)) for at in range(self.random.randrange(1, 7))]
        fields = ""
        for member, kind in self.members[name]:
            width = f" : {self.random.randrange(2, 33)}" if kind == "int" and self.random.random() < 0.7 else ""
            fields += f"{kind} {member}{width}; "
        self.lines.append(f"typedef struct {self.pick(['', '', '__attribute__((packed))'])} {{ {fields}}} {name};")

    def function(self, name: str) -> None:
        result = self.any_type()
        parameters = ["Word"] + [self.any_type() for _ in range(self.pick([1, 3, 5, 11]))]
        self.variables = [(f"p{at}", kind) for at, kind in enumerate(parameters)]
        self.arrays = []
        self.calls_left = 2
        head = ", ".join(f"{kind} {parameter}" for parameter, kind in self.variables)
        self.lines += [f"static {self.pick(['', 'APART', 'APART'])} {result} {name}({head}) {{", "Word hash = 0;"]
        for at in range(self.pick([4, 10, 36])):
            kind = self.any_type()
            seeded = f"({kind})(long)mix(p0, {at})" + (" / 0x1p60" if kind in REALS else "")
            volatile = "volatile " if kind in SCALARS and self.random.random() < 0.06 else ""
            self.lines.append(f"{volatile}{kind} v{at} = {seeded if kind in SCALARS else self.value(kind, 1)};")
            self.variables.append((f"v{at}", kind))
        for at in range(self.random.randrange(4)):
            kind = self.pick(SCALARS)
            length = self.pick([ARRAY, ARRAY, ARRAY, f"{ARRAY} + VARYING(p0 % 5)"])
            self.lines.append(f"{kind} a{at}[{length}]; {EACH} a{at}[i] = (short)mix(p0, i);")
            self.arrays.append((f"a{at}", kind))
        self.lines += [self.block(2) for _ in range(2)]
        self.lines += [self.digest(variable, kind) for variable, kind in self.variables]
        self.lines += [f"{EACH} {self.digest(f'{array}[i]', kind)}" for array, kind in self.arrays]
        self.lines += ["total = mix(total, hash);", f"return {self.value(result, 1)};", "}"]
        self.functions.append((name, result, parameters))

    def program(self, functions: int) -> str:
        for at in range(4):
            self.structure(f"Record{at}")
        for at in range(functions):
            self.function(f"f{at}")
        self.variables, self.arrays = [], []
        self.lines.append("static void run_cases(Word seed, Word* results) {")
        for name, result, parameters in self.functions:
            arguments = ", ".join(["seed"] + [self.value(kind, 0) for kind in parameters[1:]])
            self.lines.append(f"{{ total = 0; {result} t = {name}({arguments}); Word hash = total; "
                              f"{self.digest('t', result)} *results++ = hash; }}")
        return "\n".join([*self.lines, "}", f"#define CASES {functions}", ""])


def random_program(seed: int, functions: int = 8) -> str:
    return Writer(seed).program(functions)


if __name__ == "__main__":
    print(random_program(int(sys.argv[1])))
