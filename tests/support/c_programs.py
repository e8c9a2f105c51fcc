"""Exports many models as C, and compiles them into one program, since each compile is slow."""

import subprocess

import numpy as np

from tritbm_hw import export_c

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
CORTEX_M0 = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-ffreestanding"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

_MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each buffer has its exact size, so that the sanitizer sees a step past its end. */
#define SERVE(job, takes, gives, statement) \\
    if (!strcmp(argv[1], job)) { \\
        void *in = malloc(takes), *out = malloc(gives); \\
        while (fread(in, takes, 1, stdin)) { statement; fwrite(out, gives, 1, stdout); } \\
        free(in); \\
        free(out); \\
    }

int main(int argc, char **argv)
{
    %s
    return argc != 2;
}
"""


def compile_c(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


class Program:
    """`networks` are by name. `jobs(name, export)` gives each one's arguments for SERVE."""

    def __init__(self, folder, networks, jobs, logits=()):
        self.folder, self.program = folder, folder / "program"
        exports = [
            export_c(n, folder / f"{name}.c", name in logits) for name, n in networks.items()
        ]
        self.library = folder / "all.c"
        self.library.write_text("".join(f'#include "{each.source.name}"\n' for each in exports))
        served = [f"SERVE({job})" for each in exports for job in jobs(each.name, each)]
        tests = " | ".join(f"{each.name}_self_test()" for each in exports)
        served.append(f'if (!strcmp(argv[1], "self-test")) return {tests};')
        main = folder / "main.c"
        main.write_text('#include "all.c"\n' + _MAIN % "\n    ".join(served))
        compile_c("gcc", *STRICT, *SANITIZERS, main, "-o", self.program)
        self("self-test", [[]])

    def __call__(self, job, rows, dtype=np.uint8):
        done = subprocess.run(
            [self.program, job],
            input=np.ascontiguousarray(rows).tobytes(),
            capture_output=True,
            timeout=120,
            # The leak check needs ptrace, which containers often forbid.
            env={"ASAN_OPTIONS": "detect_leaks=0"},
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return np.frombuffer(done.stdout, dtype).reshape(len(rows), -1)

    def check_other_compilers(self):
        """No warning from Clang, from either compiler for Cortex-M0, or as C++."""
        cross_clang = ["clang", "--target=thumbv6m-none-eabi", *CORTEX_M0[1:]]
        for compiler in (["clang"], cross_clang, CORTEX_M0):
            compile_c(*compiler, *STRICT, "-fsyntax-only", self.library)
        compile_c("g++", "-Wall", "-Werror", "-fsyntax-only", self.library)
