"""Replays real recordings, so that a loss of accuracy fails. Prints docs/accuracy.md's figures.

servers.tar.xz holds three H100 servers' timings from a stand-alone program: basic/ to fit on, and
mixed/ and reported/ to judge by.
"""

import itertools
import json
import math
import subprocess
import unittest
from collections import defaultdict
from statistics import fmean, median

from harness import DATA, ROOT, SHARED, CevalTest, needs_shared, too_slow_sanitized

SUITE = DATA / "recordings" / "suite"


def error(run):
    return 100 * abs(run["predicted_us"] / run["measured_us"] - 1)


def grouped(runs, separator):
    groups = defaultdict(list)
    for run in runs:
        groups[run["schedule"].split("/")[-1].split(separator)[0]].append(run)
    return groups


def halves_apart(recording):
    """How far the medians of each judged schedule's earlier and later runs differ, on average."""
    lines = map(json.loads, recording.read_text().splitlines()[1:])
    samples = [line["samples_us"] for line in lines if not line.get("calibration")]
    halves = [(median(s[: len(s) // 2]), median(s[len(s) // 2 :])) for s in samples]
    return fmean(100 * abs(earlier / later - 1) for earlier, later in halves)


class Figures:
    def __init__(self, title, runs):
        errors = sorted(map(error, runs))
        timelines = [t for run in runs if (t := run.get("timeline_error_pct")) is not None]
        self.count = len(runs)
        self.mean = fmean(errors)
        self.p95 = errors[math.ceil(0.95 * len(errors)) - 1]
        self.families = {name: fmean(map(error, of)) for name, of in grouped(runs, "-").items()}
        self.timeline = fmean(timelines) if timelines else None
        self.held = 100 * fmean(r["low_us"] <= r["measured_us"] <= r["high_us"] for r in runs)
        worst = max(self.families, key=self.families.get)
        timeline = f"{self.timeline:.1f}%" if timelines else "not traced"
        print(
            f"| {title} | {self.mean:.1f}% | {self.p95:.1f}% | {errors[-1]:.1f}% "
            f"| {worst} {self.families[worst]:.1f}% | {timeline} | {self.held:.0f}% |"
        )


class ServersTest(CevalTest):
    def setUp(self):
        super().setUp()
        archive = ROOT / "tests" / "fixtures" / "servers.tar.xz"
        subprocess.run(["tar", "xf", archive], cwd=self.folder, check=True)

    def judge(self, folder, server, machine):
        recording = f"{folder}/{server}.jsonl"
        return self.ceval_json("validate", "--measured", recording, "-m", machine)["runs"]

    def check_fit(self, server):
        self.ceval("calibrate", "--measured", f"basic/{server}.jsonl", "-o", "fit.machine")
        # No schedule there shows block_rate, which must not be spent on other errors.
        gpu = self.ceval_json("machines", "fit.machine")["parts"][1]["settings"]
        shipped = self.ceval_json("machines", "h100-pcie5")["parts"][1]["settings"]
        self.assertAlmostEqual(
            gpu["block_rate"]["value"] / shipped["block_rate"]["value"], 1, delta=0.1
        )
        figures = Figures(f"{server}, mixed", self.judge("mixed", server, "fit.machine"))
        self.assertEqual(figures.count, 180)
        self.assertLessEqual(figures.mean, 1.9)
        self.assertLessEqual(figures.p95, 6)
        for family, mean in figures.families.items():
            self.assertLessEqual(mean, 4, family)
        self.assertTrue(70 <= figures.held <= 95, figures.held)
        return figures

    @too_slow_sanitized
    def test_a_slow_server_without_timelines(self):
        self.check_fit("h100-a")

    @too_slow_sanitized
    def test_a_fast_server(self):
        self.assertLessEqual(self.check_fit("h100-b").timeline, 2)

    @too_slow_sanitized
    def test_reported_cases_come_out_in_the_measured_order(self):
        self.assertLessEqual(self.check_fit("h100-c").timeline, 2)
        runs = self.judge("reported", "h100-c", "fit.machine")
        self.assertEqual(Figures("h100-c, reported", runs).count, 16)
        self.assertLessEqual(max(map(error, runs)), 8)
        for forms in grouped(runs, "--").values():
            for slow, fast in itertools.permutations(forms, 2):
                if slow["measured_us"] > 1.05 * fast["measured_us"]:
                    self.assertGreater(slow["predicted_us"], fast["predicted_us"], slow["schedule"])

    @too_slow_sanitized
    def test_cache_sizes_fitted_from_far_apart_agree_within_their_spreads(self):
        def fitted_from(size):
            caches = f"host host {{ cache_size = {size} }}\ngpu gpu0 {{ cache_size = {size} }}"
            self.write("start.machine", f"extends h100-pcie5\n{caches}\n")
            recording = "basic/h100-b.jsonl"
            self.ceval(
                "calibrate", "-m", "start.machine", "--measured", recording, "-o", "fit.machine"
            )
            parts = self.ceval_json("machines", "fit.machine")["parts"]
            return [part["settings"]["cache_size"] for part in parts[:2]]

        for low, high in zip(fitted_from("10MiB"), fitted_from("80MiB")):
            apart = abs(math.log(low["value"] / high["value"]))
            self.assertLessEqual(apart, 2 * math.hypot(low["spread"], high["spread"]))
            self.assertLessEqual(apart, math.log(1.6))

    def test_the_shipped_profile_matches_its_server(self):
        self.assertEqual(len(self.judge("basic", "h100-c", "h100-pcie5")), 315)
        runs = self.judge("mixed", "h100-c", "h100-pcie5")
        self.assertLessEqual(Figures("h100-c, mixed, shipped profile", runs).mean, 1.9)

    def test_ceval_run_agrees_with_the_stand_alone_timings(self):
        """On the family that does not depend on the host, timed on a fourth H100 server."""

        def makespans(path):
            lines = map(json.loads, path.read_text().splitlines()[1:])
            return {line["schedule"]: line["makespan_us"] for line in lines}

        ours = makespans(ROOT / "tests" / "fixtures" / "kernels-by-ceval-run.jsonl")
        theirs = makespans(self.folder / "mixed" / "h100-c.jsonl")
        mean = fmean(100 * abs(time / theirs[name] - 1) for name, time in ours.items())
        print(f"ceval-run differs from h100-c by {mean:.1f}% on {len(ours)} schedules")
        self.assertLessEqual(mean, 1)


class IntervalTest(CevalTest):
    def width(self, schedule, setting):
        """One standard deviation, on a machine that is exact but for that setting."""
        self.write(
            "m.machine",
            f"host host {{\n{setting} measured\nstage_rate = 1GB/s +- 0.001% fitted\n"
            "stage_rate_cached = 1GB/s measured\n}\n"
            "gpu gpu0 {\ncompute_channels = 2 measured\n}\nlink pcie0 host gpu0 {\n}\n",
        )
        streams = "stream a nonblocking\nstream b nonblocking\n"
        result = self.ceval_json(
            "predict", self.write("s.sched", streams + schedule), "-m", "m.machine"
        )["interval"]
        return math.log(result["high_us"] / result["low_us"]) / 2 / 1.2816

    def test_the_hosts_scatter_counts_for_its_share_of_the_time(self):
        half = "h2d a 1MB pageable\nkernel a time=1ms\n"
        self.assertAlmostEqual(self.width(half, "host_scatter = 10%"), 0.05, delta=0.002)
        self.assertEqual(self.width("kernel a time=1ms\n", "host_scatter = 10%"), 0)

    def test_crowding_counts_for_the_time_that_kernels_wait(self):
        for stream, expected in (("b", 0.025), ("a", 0)):
            kernels = f"kernel a time=1ms\nkernel {stream} time=3ms\n"
            width = self.width(kernels, "crowding_scatter = 10%")
            self.assertAlmostEqual(width, expected, delta=0.001)


class SuiteTest(CevalTest):
    def replay(self, name):
        runs = self.ceval_json("validate", "--calibrate", "--measured", SUITE / f"{name}.jsonl")
        figures = Figures(f"{name}, suite", runs["runs"])
        self.assertGreaterEqual(figures.count, 150)
        self.assertLessEqual(figures.mean, 3)
        self.assertLessEqual(figures.timeline, 2)

    @too_slow_sanitized
    def test_h100(self):
        self.replay("h100")

    @too_slow_sanitized
    def test_h200(self):
        self.replay("h200")

    @too_slow_sanitized
    def test_random_schedules_on_another_h100(self):
        archive = ROOT / "tests" / "fixtures" / "unseen.tar.xz"
        subprocess.run(["tar", "xf", archive], cwd=self.folder, check=True)
        runs = self.ceval_json("validate", "--calibrate", "--measured", "unseen/h100.jsonl")["runs"]
        figures = Figures("another H100, unseen", runs)
        self.assertEqual(figures.count, 160)
        self.assertLessEqual(figures.mean, 3)

    def judge_draws(self, name, limits):
        """Draws of tests/gpu/random_schedules.py: by server, the count and the error's limit."""
        archive = ROOT / "tests" / "fixtures" / f"{name}.tar.xz"
        subprocess.run(["tar", "xf", archive], cwd=self.folder, check=True)
        for server, (count, limit) in limits.items():
            recording = f"{name}/{server}/{server}.jsonl"
            runs = self.ceval_json("validate", "--calibrate", "--measured", recording)["runs"]
            figures = Figures(f"{server}, {name}", runs)
            self.assertEqual(figures.count, count)
            self.assertLessEqual(figures.mean, limit)
            self.assertTrue(70 <= figures.held <= 92, figures.held)

    @too_slow_sanitized
    def test_fresh_schedules_with_every_statement(self):
        """The seeds judged-3 to judged-5, which shaped nothing.

        Before a change rests on them, record a draw with a new seed.
        """
        limits = {"h100": (216, 2), "h200": (216, 4.4), "h200-second": (156, 2)}
        self.judge_draws("fresh", limits)
        for server in limits:
            apart = halves_apart(self.folder / "fresh" / server / f"{server}.jsonl")
            print(f"{server}, fresh: earlier and later runs differ by {apart:.1f}%")

    @too_slow_sanitized
    def test_the_random_schedules_that_were_studied(self):
        self.judge_draws("studied", {"h100": (330, 3), "h200": (275, 2.4)})

    @needs_shared
    @too_slow_sanitized
    def test_cudas_corners(self):
        """`regs` asks for 104 registers, and was measured with a kernel that has 96."""
        recording = SHARED / "corners" / "h100-d.jsonl"
        runs = self.ceval_json("validate", "--calibrate", "--measured", recording)["runs"]
        self.assertEqual(len(runs), 20)
        for run in runs:
            if run["schedule"].endswith("regs.sched"):
                as_run = (SHARED / "corners" / "regs.sched").read_text().replace("=104", "=96")
                predicted = self.ceval_json("predict", self.write("regs.sched", as_run))
                run["predicted_us"] = predicted["makespan_us"]
            self.assertLessEqual(error(run), 5, run["schedule"])

    def test_the_shipped_h200_profile_matches_its_server(self):
        recording = SUITE / "h200-steady.jsonl"
        lines = map(json.loads, recording.read_text().splitlines())
        fitted_on = {line["schedule"] for line in lines if line.get("calibration")}
        runs = self.ceval_json("validate", "-m", "h200-pcie5", "--measured", recording)["runs"]
        others = [run for run in runs if run["schedule"] not in fitted_on]
        self.assertLessEqual(Figures("h200-steady, suite, shipped profile", others).mean, 3)

    def test_the_suite_shares_no_schedule_with_the_calibration(self):
        def statements(folder):
            texts = (path.read_text().splitlines() for path in (DATA / folder).glob("*.sched"))
            return {"".join("".join(line.split("#")[0].split()) for line in text) for text in texts}

        self.assertGreaterEqual(len(statements("suite")), 150)
        self.assertFalse(statements("suite") & statements("calibration"))


if __name__ == "__main__":
    unittest.main()
