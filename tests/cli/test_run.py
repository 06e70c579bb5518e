"""ceval-run, built on the stand-in for CUDA in tests/fake_cuda."""

import json
import os
import signal
import subprocess
import unittest

from harness import CEVAL, CevalTest

FAKE = CEVAL.with_name("ceval-run-fake")
REAL = CEVAL.with_name("ceval-run")
CUPTI = CEVAL.with_name("fake-cupti.so")
SMALL = "stream s\nh2d s 1KiB\n"


@unittest.skipUnless(FAKE.exists(), "built without CUDA")
class RunTest(CevalTest):
    def run_fake(self, *args, status=0, program=FAKE, **settings):
        result = subprocess.run(
            [program, *args],
            cwd=self.folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
            timeout=60,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()], result.stderr

    def measure(self, text, *args, **settings):
        self.write("a.sched", text)
        return self.run_fake("a.sched", "--rounds", "1", *args, **settings)[0][1]

    def calls_of(self, text, **settings):
        """The CUDA calls of one run, each after the number of the current GPU."""
        self.assertNotIn(
            "skipped", self.measure(text, "--profile", FAKE_CUDA_LOG="log", **settings)
        )
        log = (self.folder / "log").read_text()
        return log.split("cudaProfilerStart\n")[1].split("cudaProfilerStop")[0].splitlines()[:-1]

    def test_the_less_common_calls(self):
        text = "stream s\nregister x 5000B\nkernel s time=1us blocks=2 cooperative\nunregister x\n"
        calls = [call.split(" ", 1)[1] for call in self.calls_of(text)]
        self.assertEqual(calls[:2], ["cudaHostRegister 5000", "cudaLaunchCooperativeKernel"])
        self.assertEqual(calls[3:], ["cudaHostUnregister", "cudaDeviceSynchronize"])
        for text, reason in (
            ("h2d default 1MB managed", "only simulated"),
            ("kernel default time=1us blocks=21 cooperative", "only 20 fit"),
        ):
            self.assertIn(reason, self.measure(text)["skipped"])

    def test_a_batch_and_a_first_launch(self):
        text = "stream s\nd2h s 6KiB batch=3\nkernel s time=1us first\n"
        if "skipped" in self.measure(text, FAKE_CUDA_LOG="all"):
            self.skipTest("built with a CUDA that lacks them")
        log = (self.folder / "all").read_text()
        runs = log.count("cudaMemcpyBatchAsync 3x2048")
        self.assertGreater(runs, 3)
        self.assertEqual((log.count("LibraryLoadData"), log.count("LibraryUnload")), (runs, runs))

    def test_each_statement_makes_its_call(self):
        statements = {
            "h2d a 1KiB": "cudaMemcpyAsync nonblocking-3 kind=1 1024",
            "d2h b 1001B pageable": "cudaMemcpyAsync blocking0 kind=2 1001",
            "d2d perthread 2KiB": "cudaMemcpyAsync perthread kind=3 2048",
            "h2h default 3KB": "cudaMemcpyAsync legacy kind=0 3000",
            "h2d default 5B sync": "cudaMemcpy kind=1 5",
            "d2h b 300B rows=10 pitch=77B": "cudaMemcpy2DAsync blocking0 kind=2 10x30 pitch=77",
            "h2d default 64B rows=4 sync": "cudaMemcpy2D kind=1 4x16 pitch=32",
            "memset b 7B": "cudaMemsetAsync blocking0 7",
            "callback b 1us": "cudaLaunchHostFunc blocking0",
            "record a e": "cudaEventRecord nonblocking-3",
            "wait b e": "cudaStreamWaitEvent blocking0",
            "sync e": "cudaEventSynchronize",
            "sync b": "cudaStreamSynchronize blocking0",
            "sync": "cudaDeviceSynchronize",
            "alloc x 9B": "cudaMalloc 9",
            "free x": "cudaFree",
            "alloc x 8B pinned": "cudaHostAlloc 8",
            "free  x": "cudaFreeHost",
            "alloc y 6B stream=b": "cudaMallocAsync 6",
            "free y stream=b": "cudaFreeAsync",
            "signal b f": "cuStreamWriteValue32 blocking0 1",
        }
        text = "stream a nonblocking priority=-3\nstream b\n" + "\n".join(statements)
        expected = [*statements.values(), "cudaDeviceSynchronize"]
        self.assertEqual(self.calls_of(text), [f"0 {call}" for call in expected])

    def test_kernels_get_their_shapes_and_times(self):
        # The stand-in has 10 multiprocessors for 2048 threads, 64 Ki registers and 64 KiB each.
        kernels = {
            "time=8us": ("20x1024", 8, 8000, 0),
            "time=8ms blocks=61": ("61x1024", 8, 2e6, 0),
            "time=8ms blocks=40 threads=32 shared=32KiB": ("40x32", 8, 4e6, 0),
            "time=8us threads=256 registers=128": ("20x256", 128, 8000, 0),
            "time=8us registers=128": ("10x1024", 64, 8000, 0),
            "bytes=1MiB": ("32x256", 16, 0, 0),
            "host_write=100KB blocks=3 time=1ms": ("3x256", 32, 1e6, 0),
            "flops=(20 * 1024 * 16 * 500)": ("20x1024", 32, 0, 500),
        }
        calls = self.calls_of("".join(f"kernel default {options}\n" for options in kernels))
        for call, (shape, registers, ns, rounds) in zip(calls[:-1], kernels.values(), strict=True):
            words = call.split()
            values = {k: int(v) for k, v in (word.split("=") for word in words[4:])}
            self.assertEqual((words[3], values["registers"]), (shape, registers), call)
            self.assertAlmostEqual(values["ns"], ns, delta=ns / 100)
            self.assertEqual(values["rounds"], rounds)

    def test_several_gpus(self):
        text = "stream far gpu=1\nh2d far 1KiB\npeer default 2KiB from=1 to=0\nsync gpu=1\n"
        self.assertEqual(
            self.calls_of(text, FAKE_CUDA_GPUS="2"),
            [
                "1 cudaMemcpyAsync blocking0 kind=1 1024",
                "0 cudaMemcpyPeerAsync legacy 1>0 2048",
                "1 cudaDeviceSynchronize",
                "1 cudaDeviceSynchronize",
                "0 cudaDeviceSynchronize",
            ],
        )

    def test_a_graph_is_launched_whole_and_leftovers_are_freed_afterwards(self):
        text = "graph g {\nh2d default 1KiB\n}\nalloc x 1B\nlaunch default g\nlaunch default g\n"
        self.assertEqual(
            [call.split()[1] for call in self.calls_of(text)],
            ["cudaMalloc", *["cudaGraphLaunch"] * 2, "cudaDeviceSynchronize", "cudaFree"],
        )
        self.assertEqual([line for line, _ in self.measure(text)["calls"]], [4, 5, 6])

    def test_lines_follow_the_input(self):
        self.write("a.sched", "param n = 1\nfor i in 0..n {\nhost 200us\nh2d default 1KiB\n}\n")
        self.write("b.sched", SMALL)
        self.write("list", "\ufeffa.sched\tn=1+2\r\n\r\n./b.sched\r\n")
        lines, errors = self.run_fake(
            "--list", "list", "a.sched", "-Dn=2", "--events", "--progress"
        )
        self.assertEqual(lines[0]["machine"]["name"], "fake-gpu-1-gib")
        self.assertEqual(
            [(line["schedule"], line["params"]) for line in lines[1:]],
            [("a.sched", {"n": "1+2"}), ("./b.sched", {}), ("a.sched", {"n": "2"})],
        )
        first = lines[1]
        self.assertEqual([row[0] for row in first["calls"]], [3, 4] * 3)
        self.assertEqual([row[0] for row in first["ops"]], [4] * 3)
        self.assertEqual(first["ops"][0][1], 0)
        self.assertGreaterEqual(first["ops"][2][1], 400)
        self.assertGreaterEqual(first["calls"][4][1], 600)
        samples = sorted(first["samples_us"])
        self.assertEqual(len(samples), first["runs"])
        self.assertGreaterEqual(samples[0], 600)
        median = (samples[len(samples) // 2] + samples[~(len(samples) // 2)]) / 2
        self.assertAlmostEqual(first["makespan_us"], median, delta=0.002)
        self.assertEqual(errors.splitlines()[-1], "progress 24 24")

    def test_events_stand_in_for_cupti_unless_tracing_is_off(self):
        self.assertEqual(self.measure(SMALL)["traced_with"], "events")
        self.assertNotIn("ops", self.measure(SMALL, "--no-trace"))

    def test_a_spent_budget_leaves_out_rounds(self):
        self.assertEqual(self.measure("host 2ms", "--rounds", "9", "--budget", "0.001")["runs"], 3)

    def test_threads_wait_for_signals_and_clocks(self):
        result = self.measure(
            "clock c period=1ms deadline=100us\n"
            "thread sink {\nfor i in 0..2 {\nawait f\nhost 200us\ndeliver default c\n}\n}\n"
            "for i in 0..2 {\ntick c\nsignal f\n}\n"
        )
        self.assertGreaterEqual(result["calls"][3][1], 1000)
        (clock,) = result["clocks"]
        self.assertEqual((clock["samples"], clock["missed"]), (2 * result["runs"],) * 2)
        self.assertGreaterEqual(clock["median_us"], 200)

    def test_what_cannot_run_is_skipped_with_the_reason(self):
        cases = {
            "peer default 1B from=0 to=3": "needs 4 GPUs; this machine has 3",
            "d2d default 1GiB": "needs 2 GiB on GPU 0",
            "alloc a 600MiB\nalloc b 600MiB": "on GPU 0, which has 960 MiB free",
            "h2h default 8000GiB": "of host memory",
            "h2d default 2000MB rows=2000000000 pitch=8000GiB": "more than any memory",
            "kernel default time=1us shared=65KiB": "a block can have 64 KiB",
            "kernel default peer_read=1KiB peer=2": "peer access to GPU 2",
            "stream s device=nic": "the part 'nic'",
            "thread t gpu=0 {\n}": "runs on a device",
            "flow default 1B from=0 to=1": "'flow' on line 1",
            "record default e\nrecord default e gpu=1": "second GPU",
        }
        names = [self.write(f"{i}.sched", text).name for i, text in enumerate(cases)]
        self.write("fits.sched", "alloc a 600MiB\nfree a\nalloc b 600MiB")
        lines, _ = self.run_fake(*names, "fits.sched", "--rounds", "1", FAKE_CUDA_GPUS="3")
        for line, reason in zip(lines[1:-1], cases.values(), strict=True):
            self.assertIn(reason, line["skipped"])
        self.assertGreaterEqual(lines[-1]["runs"], 3)

    def test_one_missing_byte_fails_verification(self):
        self.write("good.sched", "h2d default 8KiB\nd2h default 8KiB pageable")
        for wrong in (
            "h2d default 1008B",
            "d2h default 1008B pageable",
            "memset default 1008B",
            "d2d default 2016B rows=2 pitch=1011B",
            "kernel default host_write=1008B",
        ):
            self.write("bad.sched", f"d2d default 3B\n{wrong}\nd2d default 3B")
            lines, errors = self.run_fake(
                "good.sched", "bad.sched", status=3, FAKE_CUDA_CORRUPT="1008"
            )
            self.assertRegex(errors, "bad.sched: verification failed: .* on line 2")
            self.assertEqual(["runs" in line for line in lines[1:]], [True, False])

    def test_a_hung_run_is_named_and_earlier_results_are_kept(self):
        self.write("good.sched", SMALL)
        self.write("hung.sched", "await f\nsignal f")
        lines, errors = self.run_fake(
            "good.sched", "hung.sched", "good.sched", "--timeout", "1", status=3
        )
        self.assertIn("hung.sched: a run did not finish in 1 s", errors)
        self.assertEqual(["runs" in line for line in lines[1:]], [True, False, False])

    @unittest.skipUnless(CUPTI.exists(), "built without CUPTI")
    def test_a_graph_that_fails_under_the_tracer_costs_only_the_graphs_timelines(self):
        self.write("plain.sched", SMALL)
        self.write("graph.sched", "stream s\ngraph g { h2d s 1KiB }\nlaunch s g")
        run = ["graph.sched", "graph.sched", "plain.sched", "--rounds", "1"]
        for launches, tracers in (("1000", ["cupti"] * 3), ("0", [None, None, "cupti"])):
            lines, errors = self.run_fake(
                *run, FAKE_CUDA_CUPTI=str(CUPTI), FAKE_CUDA_TRACED_GRAPHS=launches
            )
            self.assertEqual([line.get("traced_with") for line in lines[1:]], tracers)
            self.assertTrue(all(line["makespan_us"] > 0 for line in lines[1:]))
            warnings = errors.count("warning: tracing the graphs of graph.sched failed")
            self.assertEqual(warnings, launches == "0")

    def test_an_interrupt_keeps_what_was_measured(self):
        self.write("good.sched", SMALL)
        self.write("slow.sched", "host 50s")
        command = [FAKE, "good.sched", "slow.sched", "--progress", "-o", "out"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if line.startswith(b"progress 1"))
            process.terminate()
        self.assertEqual(process.returncode, 128 + signal.SIGTERM)
        self.assertIn("runs", json.loads((self.folder / "out").read_text().splitlines()[1]))

    def test_describe(self):
        (line,), _ = self.run_fake(
            "--describe", FAKE_CUDA_GPUS="2", CUDA_DEVICE_MAX_CONNECTIONS="4"
        )
        expected = {"gpus": 2, "peer_access": True, "max_connections": 4, "priority_levels": 3}
        self.assertEqual({key: line["machine"][key] for key in expected}, expected)
        self.assertEqual(len(line["machine"]["reference_us"]), 1)

    def test_no_gpu_leaves_the_output_alone(self):
        self.write("a.sched", SMALL)
        old = self.write("out", "old")
        _, errors = self.run_fake(
            "a.sched", "-o", "out", status=3, program=REAL, CUDA_VISIBLE_DEVICES=""
        )
        self.assertIn("no GPU", errors)
        self.assertEqual((old.read_text(), len(list(self.folder.iterdir()))), ("old", 2))

    def test_bad_input_is_found_before_the_gpu_is_looked_for(self):
        self.write("a.sched", SMALL)
        self.write("typo.sched", "stream s\nh2d t 1KiB")
        self.write("list", "a.sched\tchunks")
        for args, message in (
            ([], "no schedules"),
            (["typo.sched"], "typo.sched:2:5:"),
            (["--list", "list"], "list:1:9: expected name=value"),
            (["a.sched", "-D", "n=1"], "no schedule has a parameter 'n'"),
            (["a.sched", "--rounds", "0"], "--rounds"),
            (["a.sched", "--timeout", "nan"], "--timeout"),
            (["a.sched", "-o", "missing/out"], "cannot write"),
            (["a.sched", "-o", "./a.sched"], "would overwrite"),
        ):
            self.assertIn(message, self.run_fake(*args, status=2, FAKE_CUDA_GPUS="0")[1])
