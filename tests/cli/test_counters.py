"""`ceval record --counters`: on a stand-in for CUPTI (tests/fake_cupti), and real recordings.

Run on its own, `python3 -m unittest test_counters` prints the figures of docs/accuracy.md.
"""

import json
import re
import shutil
import signal
import subprocess
import sys
import unittest
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from harness import CEVAL, ROOT, SANITIZED, CevalTest, too_slow_sanitized

FAKE = CEVAL.parent / "fake-cupti.so"
MIB = 2**20

# `run` is 1 when the program is timed, and 2 when it is counted.
PRELUDE = """import ctypes, os, sys
cuda = ctypes.CDLL("{library}")
with open("runs", "a") as runs:
    runs.write(".")
run = os.path.getsize("runs")
def launch(kernel=0, us=100, mib=1, **metrics):
    for name, value in dict(dram__bytes=mib * 2**20, **metrics).items():
        cuda.fake_metric(name.encode(), ctypes.c_double(value))
    cuda.fake_launch(kernel, us)
"""


def kernels_of(text):
    lines = re.findall(r"(?m)^ *kernel \S+ (.*)$", text)
    return [dict(word.partition("=")[::2] for word in line.split()) for line in lines]


def mib_of(size):
    return int(size[:-3]) / (1024 if size.endswith("KiB") else 1) if size else 0


def traffic_of(kernels):
    """In MiB, or None where it is a guess."""
    return [None if "guessed" in each else mib_of(each.get("traffic")) for each in kernels]


@unittest.skipUnless(FAKE.exists() and not SANITIZED, "needs CUPTI's headers, and no sanitizer")
class Counting(CevalTest):
    def program(self, body, library=FAKE, **variables):
        (self.folder / "runs").unlink(missing_ok=True)
        text = PRELUDE.format(library=library) + f"cuda.fake_init()\n{body}\ncuda.fake_sync()\n"
        settings = [f"{name}={value}" for name, value in variables.items()]
        return "--", "env", *settings, sys.executable, self.write("app.py", text).name

    def record(self, body, *options, status=0, **how):
        command = ("record", "--counters", "-o", "a.sched", *options, *self.program(body, **how))
        self.done = self.ceval(*command, status=status)
        return kernels_of((self.folder / "a.sched").read_text())

    def runs(self):
        return len((self.folder / "runs").read_text())

    def test_a_demand_follows_from_the_counters(self):
        [kernel] = self.record(
            "launch(mib=100, lts__t_sectors_srcunit_tex=2**23, sm__issue_active=20,"
            " smsp__warps_active=1000, smsp__warps_issue_stalled_long_scoreboard=750)"
        )
        # 2^23 sectors are 256 MiB. It is idle 80% of the time, when 75% of its warps wait.
        expected = {"traffic": "100MiB", "cached": "156MiB", "compute": "0.2", "latency": "0.6"}
        self.assertEqual({key: kernel[key] for key in expected}, expected)
        self.assertFalse({"guessed", "math"} & kernel.keys())
        self.assertIn("from the GPU's counters: 1", self.done.stderr)

    def test_the_busiest_unit_gives_the_arithmetic(self):
        ops, tensor = "sm__ops_path_tensor_src_", "sm__pipe_tensor_cycles_active"
        cases = [
            ({"sm__pipe_fma_cycles_active": 45}, "0.5", "fp32"),
            ({"sm__pipe_fma_cycles_active": 25}, "0.5", None),
            ({"sm__pipe_fp64_cycles_active": 90}, "0.9", "fp64"),
            ({"sm__inst_executed_pipe_xu": 70}, "0.7", None),
            ({"sm__pipe_alu_cycles_active": 80}, "0.8", None),
            ({tensor: 60, ops + "int8": 9}, "0.6", "fp8"),
            ({tensor: 60, ops + "tf32_dst_fp32": 9, ops + "fp16_dst_fp32": 5}, "0.6", "tf32"),
            (
                {tensor: 60, ops + "int8": 9, ops + "fp16_dst_fp16": 5, ops + "fp16_dst_fp32": 5},
                "0.6",
                "fp16",
            ),
            ({tensor: 5, ops + "bf16_dst_fp32": 9}, "0.5", None),
        ]
        idle = {name: 0 for metrics, *_ in cases for name in metrics} | {"sm__issue_active": 50}
        kernels = self.record("\n".join(f"launch(**{idle | metrics})" for metrics, *_ in cases))
        found = [(kernel["compute"], kernel.get("math")) for kernel in kernels]
        self.assertEqual(found, [case[1:] for case in cases])

    def test_times_and_output_are_the_first_runs(self):
        kernels = self.record("print(run); launch(us=100 if run == 1 else 120); launch(us=30)")
        self.assertEqual([kernel["time"] for kernel in kernels], ["100us", "30us"])
        self.assertEqual((traffic_of(kernels), self.done.stdout), ([1, 1], "1\n"))

    def test_without_the_option_the_program_runs_once(self):
        self.done = self.ceval("record", "-o", "a.sched", *self.program("launch()"))
        self.assertEqual(traffic_of(kernels_of((self.folder / "a.sched").read_text())), [None])
        self.assertEqual(self.runs(), 1)
        self.assertNotIn("counters", self.done.stderr)

    def test_each_launch_gets_its_own_though_other_kernels_vary(self):
        kernels = self.record(
            "for _ in range(2 * run): launch(1, mib=9)\nfor mib in (3, 1, 2): launch(mib=mib)"
        )
        self.assertEqual(traffic_of(kernels), [9, 9, 3, 1, 2])

    def test_only_the_chosen_range_is_counted_however_long_the_warm_up(self):
        kernels = self.record(
            "for _ in range(run): launch(mib=9)\n"
            "for mib in (1, 2, 3):\n"
            "    cuda.fake_profiler(1); launch(mib=mib); cuda.fake_sync(); cuda.fake_profiler(0)\n"
            "print('counted', cuda.fake_counted_kernels(), file=sys.stderr)",
            *("--profiler-api", "--skip", "1"),
        )
        self.assertEqual(traffic_of(kernels), [2])
        self.assertEqual(re.findall(r"counted (\d)", self.done.stderr), ["0", "1"])

    def test_analyze_counts_one_step_of_a_loop_for_all(self):
        program = self.program(
            "for step in range(18):\n"
            "    cuda.fake_host(5000); launch(mib=7); launch(1); launch(mib=8); cuda.fake_sync()\n"
            "    assert run == 2 or step != 8 or cuda.fake_await_off(9000)\n"
            "print('counted', cuda.fake_counted_kernels(), file=sys.stderr)"
        )
        done = self.ceval("analyze", "--counters", "--json", "--keep-trace", "a.json", *program)
        untraced = json.loads(done.stdout)["untraced"]
        self.assertEqual(untraced["basis"], "measured")
        self.assertGreater(untraced["steps"], 1)
        self.assertEqual(re.findall(r"counted (\d)", done.stderr), ["0", "3"])
        kernels = kernels_of(self.ceval("import", "a.json", "-o", "-").stdout)
        self.assertEqual(traffic_of(kernels), [7, 1, 8] * untraced["steps"])

    def test_the_saved_trace_rescales_by_its_counters(self):
        self.record("launch(us=1000, mib=2868); launch(us=1000, mib=0, sm__issue_active=100)")
        self.write(
            "wide.machine", "extends h100-pcie5\ngpu gpu0 {\n memory_bandwidth = 6016GB/s\n}\n"
        )
        result = self.ceval_json("predict", "a.trace.json", "-m", "wide.machine", "--ops")
        # The first moved 3008 GB/s, all that the traced GPU can.
        for op, expected in zip(result["ops"], (500, 1000), strict=True):
            self.assertAlmostEqual(op["end_us"] - op["start_us"], expected, delta=10)

    def test_a_refusal_leaves_guesses_and_says_what_to_do(self):
        for how, *words in (
            ({"FAKE_FAILURE": "cuptiProfilerGetCounterAvailability 35 0"}, "NVGPUCTRPERM", "root"),
            ({"FAKE_FAILURE": "cuptiRangeProfilerStart 26 0"}, "something else", "dcgmi"),
            ({"FAKE_FAILURE": "cuptiProfilerInitialize 999 0"}, "ProfilerInitialize", "Sandbox"),
            ({"FAKE_LACKS": "dram__bytes"}, "has no dram__bytes", "another machine"),
            ({"FAKE_BLIND_TO": 100}, "saw 0 kernels", "as new as the driver"),
            ({"library": CEVAL.parent / "fake-old-cupti.so"}, "too old", "12.6"),
        ):
            with self.subTest(how):
                kernels = self.record("cuda.fake_launch(0, 100); cuda.fake_launch(1, 100)", **how)
                self.assertEqual(traffic_of(kernels), [None, None])
                note = f"No counters for 2 kernels.*{'.*'.join(words)}"
                self.assertRegex(self.done.stderr, note)
                warnings = self.ceval_json("analyze", "a.trace.json")["warnings"]
                self.assertRegex("\n".join(warnings), note)

    def test_what_was_counted_outlasts_a_failure(self):
        body = "launch(mib=1); launch(us=50, mib=2); launch(mib=3)"
        for how, traffic in (
            ({"FAKE_FAILURE": "cuptiRangeProfilerDecodeData 999 1"}, [1, None, None]),
            ({"FAKE_BLIND_TO": 50}, [1, None, 3]),
        ):
            self.assertEqual(traffic_of(self.record(body, **how)), traffic)
        kernels = self.record("launch(mib=float('nan')); launch(mib=2)")
        self.assertEqual(traffic_of(kernels), [None, 2])
        self.assertIn("dram__bytes.sum is no number", self.done.stderr)

    def test_a_second_run_that_differs_is_explained_and_the_status_is_the_firsts(self):
        for second, words in (
            ("os.kill(os.getpid(), 9)", "cut short (signal 9)"),
            ("sys.exit(5)", "cut short (exit status 5)"),
            ("launch(2)", "did not launch them"),
            ("launch(1, us=400)", "too far from the recorded"),
            ("launch(1, us=20)", "too far from the recorded"),
        ):
            with self.subTest(second):
                kernels = self.record(f"launch()\nlaunch(1) if run == 1 else {second}")
                self.assertEqual(traffic_of(kernels), [1, None])
                self.assertIn(words, self.done.stderr)
        kernels = self.record("launch(); sys.exit(7 if run == 1 else 0)", status=7)
        self.assertEqual(traffic_of(kernels), [1])

    def test_ctrl_c_ends_a_run_but_sigterm_ends_both(self):
        for number, runs, traffic in ((signal.SIGINT, 2, 1), (signal.SIGTERM, 1, None)):
            stop = (
                f"import signal, time; signal.signal({int(number)}, lambda *_: sys.exit(9))\n"
                f"os.kill(os.getppid(), {int(number)}); time.sleep(60)"
            )
            kernels = self.record(f"launch(); cuda.fake_sync(); {stop}", status=9)
            self.assertEqual((self.runs(), traffic_of(kernels)), (runs, [traffic]))

    def test_processes_that_launch_alike_are_told_apart_by_their_times(self):
        _, *command = self.program("[launch(us=us, mib=us) for us in map(int, sys.argv[1:])]")
        both = ("sh", "-c", '"$@" 100; "$@" 110 20; "$@" 120', "sh", *command)
        self.ceval("record", "--counters", "-o", "a.sched", "--", *both)
        self.assertEqual(traffic_of(kernels_of((self.folder / "a.sched").read_text())), [110, 20])

    def test_both_runs_read_a_file_given_as_input(self):
        command = [CEVAL, "record", "--counters", "-o", "a.sched"]
        command += self.program("launch(mib=int(input()))")
        with self.write("input", "6\n").open() as given:
            subprocess.run(command, stdin=given, cwd=self.folder, capture_output=True, check=True)
        self.assertEqual(traffic_of(kernels_of((self.folder / "a.sched").read_text())), [6])


class Interface(CevalTest):
    def test_the_profilers_arguments_are_laid_out_as_in_the_toolkit(self):
        toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
        found = (
            [*toolkit.glob("**/include/cupti_range_profiler.h")] if toolkit.name != "usr" else []
        )
        if not found or not shutil.which("c++"):
            self.skipTest("needs the headers of CUDA 12.6 or later, and c++")
        names = [
            "cupti_target.h",
            "cupti_profiler_target.h",
            "cupti_profiler_host.h",
            found[0].name,
        ]
        theirs = "".join((found[0].parent / name).read_text() for name in names)
        theirs = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", theirs)
        ours = ROOT / "validate" / "record" / "cupti_profiler.h"
        lines = [f"#include <{name}>" for name in ("cuda.h", *names, ours)]
        lines.append("static_assert(+CV_RANGE_PER_KERNEL == CUPTI_AutoRange);")
        lines.append("static_assert(+CV_REPLAY_EACH_KERNEL == CUPTI_KernelReplay);")
        functions = re.findall(r"X\((cupti\w+), \w+,([^)]*)\)", ours.read_text())
        self.assertGreater(len(functions), 10)
        for function, members in functions:
            kind = re.search(rf"{function}\((\w+)", theirs)[1]
            body = re.search(rf"\{{([^{{}}]*)\}}\s*{kind};", theirs)[1]
            pairs = zip(
                re.findall(r"(\w+);", members), re.findall(r"(\w+);", body)[2:], strict=False
            )
            for our, their in pairs:
                lines.append(
                    f"static_assert(offsetof(cv_{function}, {our}) == offsetof({kind}, {their}) &&"
                    f" sizeof cv_{function}::{our} == sizeof {kind}::{their});"
                )
        source = self.write("layout.cpp", "\n".join(lines))
        folders = [f"-I{found[0].parent}", f"-I{toolkit / 'include'}"]
        subprocess.run(["c++", "-std=c++17", "-fsyntax-only", *folders, source], check=True)


class Recordings(CevalTest):
    def setUp(self):
        super().setUp()
        archive = ROOT / "tests" / "fixtures" / "traces" / "counters.tar.xz"
        subprocess.run(["tar", "xf", archive], cwd=self.folder, check=True)

    def imported(self, trace, *options):
        return self.ceval("import", trace, *options, "-o", "-").stdout

    def changed(self, trace, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.folder / trace).read_text())
        self.assertTrue(count)
        return self.write(f"changed-{trace}", text).name

    def without_counters(self, trace):
        return self.changed(trace, '"cat":"counters"', '"cat":"other"')

    def test_kernels_whose_work_is_known(self):
        text = self.imported("known-work.json")
        node, large, quarter, _, _, reread, singles, doubles, halves, chase = kernels_of(text)
        for kernel, mib in ((large, 1024), (quarter, 256)):
            self.assertAlmostEqual(mib_of(kernel["traffic"]) / mib, 1, delta=0.03)
        # It reads 8 MiB 64 times.
        self.assertLess(mib_of(reread["traffic"]), 20)
        self.assertAlmostEqual(mib_of(reread["cached"]) / 512, 1, delta=0.15)
        # The peaks of 132 multiprocessors at 1.98 GHz, with 128 or 64 multiply-adds a cycle.
        for kernel, math, peak in ((singles, "fp32", 66.9e6), (doubles, "fp64", 33.45e6)):
            share = 2 * 8 * 4096 * 4224 * 256 / float(kernel["time"][:-2]) / peak
            self.assertEqual(kernel["math"], math)
            self.assertAlmostEqual(float(kernel["compute"]), share, delta=0.06)
            self.assertLess(mib_of(kernel.get("traffic")), 0.1)
        self.assertEqual((halves["math"], "latency" in halves), ("fp16", False))
        self.assertGreater(float(chase["latency"]), 0.8)
        self.assertEqual([kernel for kernel in kernels_of(text) if "guessed" in kernel], [node])
        self.assertRegex(text, "No counters for 1 kernel.*graph")
        result = self.ceval_json("import", "known-work.json", "-o", "a.sched")
        self.assertEqual((result["counted_kernels"], result["kernels"]), (9, 10))

    def test_pytorchs_products_have_their_types(self):
        found = [kernel.get("math") for kernel in kernels_of(self.imported("products.json"))]
        self.assertEqual(found, [None, "tf32", "fp16", "fp8", "fp8", None])

    def test_a_training_step_that_was_counted_in_part(self):
        text = self.imported("train.json")
        self.assertEqual(
            ["guessed" in each for each in kernels_of(text)], [False] * 38 + [True] * 19
        )
        self.assertIn("cut short (signal 15)", text)

    def test_a_damaged_row_leaves_a_guess(self):
        for figure in ('"memory_bytes":-1', '"memory_bytes":1e999', '"other":1'):
            trace = self.changed("products.json", r'"memory_bytes":\d+', figure)
            self.assertEqual(traffic_of(kernels_of(self.imported(trace))), [None] * 6)
        trace = self.changed("products.json", r'(_bytes|_busy|_cycles)":[\de-]+', r'\1":1e300')
        self.ceval("predict", self.write("a.sched", self.imported(trace)))

    def test_a_kernel_that_others_slowed_keeps_its_counters(self):
        def event(category, start, length, **args):
            where = {"pid": 1, "tid": 1, "ts": start, "dur": length}
            return {"ph": "X", "cat": category, "name": "cuLaunchKernel", "args": args} | where

        real = json.loads((self.folder / "products.json").read_text())
        rows = [row for row in real["traceEvents"] if row["cat"] in ("cuda_process", "counters")]
        first = next(row["args"] for row in rows if row["cat"] == "counters")
        for other_start, is_guess in ((20, False), (2000, True)):
            real["traceEvents"] = [
                *rows,
                event("cuda_driver", 1, 2, correlation=1, launch=first["launch"]),
                event("cuda_driver", 4, 2, correlation=2),
                event("kernel", 10, first["time_ns"] / 100, correlation=1, stream=1, device=0),
                event("kernel", other_start, 500, correlation=2, stream=2, device=0),
            ]
            kernel, _ = kernels_of(self.imported(self.write("t.json", json.dumps(real))))
            self.assertEqual("guessed" in kernel, is_guess)

    def counted_pairs(self, name):
        times = json.loads((self.folder / f"{name}-us.json").read_text())
        return {
            pair: time
            for pair, time in times.items()
            if "guessed" not in self.imported(f"{name}.json", "--step", pair)
        }

    def summarise(self, title, ratios):
        errors = [100 * abs(ratio - 1) for ratio in ratios]
        print(f"| {title} | {len(errors)} | {fmean(errors):.1f}% | {max(errors):.1f}% |")
        return fmean(errors)

    @too_slow_sanitized
    def test_pairs_together(self):
        def predict(trace, pair, syncs_deleted):
            text = self.imported(trace, "--step", pair, "--untraced")
            text = re.sub(r"(?m)^sync.*\n", "", text, count=1) if syncs_deleted else text
            result = self.ceval_json("predict", self.write("a.sched", text), "--no-interval")
            return result["makespan_us"]

        ratios = defaultdict(list)
        for name in ("pairs-0", "pairs-1"):
            counted, guessed = f"{name}.json", self.without_counters(f"{name}.json")
            for pair, time in self.counted_pairs(name).items():
                ratios["counted"].append(predict(counted, pair, True) / time["together"])
                ratios["guessed"].append(predict(guessed, pair, True) / time["together"])
                ratios["unchanged"].append(predict(counted, pair, False) / time["serial"])
        errors = {key: self.summarise(f"Pairs, {key}", each) for key, each in ratios.items()}
        self.assertEqual(len(ratios["counted"]), 43)
        self.assertLess(errors["counted"], 10)

    @too_slow_sanitized
    def test_operators_on_an_h100_from_an_h200(self):
        pairs = self.counted_pairs("pairs-0")

        def times_on_h100(trace):
            times = defaultdict(float)
            for pair in pairs:
                self.write("a.sched", self.imported(trace, "--step", pair))
                options = ("-m", "h100-pcie5", "--ops", "--no-interval")
                ops = self.ceval_json("predict", "a.sched", *options)["ops"]
                streams = dict.fromkeys(op["stream"] for op in ops)
                operators = dict(zip(streams, pair.split("-"), strict=True))
                for op in (op for op in ops if op["kind"] == "kernel"):
                    times[operators[op["stream"]]] += op["end_us"] - op["start_us"]
            return times

        real, errors = times_on_h100("pairs-0-h100.json"), {}
        traces = {"counted": "pairs-0.json", "guessed": self.without_counters("pairs-0.json")}
        for key, trace in traces.items():
            ratios = [time / real[name] for name, time in times_on_h100(trace).items()]
            errors[key] = self.summarise(f"H100 from H200, {key}", ratios)
        self.assertLess(errors["counted"], min(5, errors["guessed"] / 2))
