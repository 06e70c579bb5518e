"""PLAN_CASES=N multiplies the number of seeded cases, and prints how the plans compare."""

import os
import random
import re
import shutil
import statistics
import subprocess
import unittest

import plan_checker
import plan_programs
from harness import CEVAL, ROOT, CevalTest, too_slow_sanitized

PROGRAMS = ROOT / "tests" / "fixtures" / "plans"
MORE = int(os.environ.get("PLAN_CASES", "0"))
QUICK = () if MORE else ("--effort", "0.1")
MIB = 1 << 20


def seeds(count):
    return [(seed, random.Random(seed)) for seed in range(count * max(MORE, 1))]


def report(what, ratios):
    if MORE:
        mean, worst, best = (100 * (f(ratios) - 1) for f in (statistics.mean, max, min))
        print(f"\n{what}, {len(ratios)}: mean {mean:+.2f}%, worst {worst:+.2f}%, best {best:+.2f}%")


def peak_of(explanation):
    return max(it["bytes"] for it in explanation["peak_memory"] if it["memory"] != "pinned")


class PlanTest(CevalTest):
    def plan(self, text, *options):
        answer = self.ceval_json("plan", self.write("in.sched", text), "-o", "out.sched", *options)
        self.assertEqual(answer["schedule"], (self.folder / "out.sched").read_text())
        return answer

    def makespan(self, text):
        path = self.write("other.sched", text)
        return self.ceval_json("predict", path, "--no-interval")["makespan_us"]

    def keys(self, answer):
        return [decision["key"] for decision in answer["decisions"]]


class Properties(PlanTest):
    def test_plans_of_random_programs_are_right(self):
        used = set()
        for seed, rng in seeds(45):
            make = plan_programs.tangle if seed % 3 else plan_programs.batches
            text, memory = make(rng, rng.randint(3, 20)) if seed % 3 else make(rng)
            options = ["--memory", f"{memory}B", "--effort", "0.03"]
            with self.subTest(seed):
                answer = self.plan(text, *options, *["--without=graph"] * (seed % 2))
                plan_checker.check(text, answer["schedule"], memory)
                self.assertLess(answer["lower_bound_us"], answer["makespan_us"])
                used.update(self.keys(answer))
        self.assertLessEqual({"streams", "buffers", "pool", "cut", "merge", "order", "pin"}, used)

    def test_the_checker_notices_wrong_plans(self):
        text = "buffer h 9MiB pinned\nbuffer x 9MiB\nbuffer y 1MiB\n" + "".join(
            f'h2d default 9MiB reads=h writes=x name="up{n}"\n'
            f'kernel default time=200us reads=x,y writes=y name="use{n}"\n'
            for n in range(4)
        )
        plan = self.plan(text, "--memory", "19MiB", *QUICK)["schedule"]
        plan_checker.check(text, plan, 19 * MIB)
        for wrong, limit, message in [
            (re.sub(r"wait up .*", "", plan), 19 * MIB, "races"),
            (plan.replace("reads=x[1]", "reads=x[0]"), 19 * MIB, "races|does not read"),
            (plan.replace("200us", "100us", 1), 19 * MIB, "work was lost"),
            (plan, 18 * MIB, "over the limit"),
        ]:
            with self.assertRaisesRegex(AssertionError, message):
                plan_checker.check(text, wrong, limit)

    @too_slow_sanitized
    def test_small_programs_come_within_a_percent_of_exhaustive_search(self):
        ratios = []
        for _, rng in seeds(5):
            operations = plan_programs.small_graph(rng, 6 if MORE else 5)
            text, orders, assignments = plan_programs.every_schedule(operations, streams=4)
            varied = [
                f"order={','.join(map(str, orders))}",
                f"assigned={','.join(map(str, assignments))}",
            ]
            points = self.ceval_json(
                "sweep", self.write("all.sched", text), "--vary", varied[0], "--vary", varied[1]
            )["points"]
            (self.folder / "ceval.db").unlink(missing_ok=True)
            self.assertEqual(len(points), len(orders) * len(assignments))
            answer = self.plan(plan_programs.serial(operations), "--without", "graph")
            ratios.append(answer["makespan_us"] / min(it["makespan_us"] for it in points))
        report("Against exhaustive search", ratios)
        self.assertLessEqual(max(ratios), 1.01, ratios)

    def test_independent_jobs_match_johnsons_rule(self):
        ratios = []
        # With seed 63, the best order changes when the plan gives up a stream.
        for _, rng in dict([*seeds(8), (63, random.Random(63))]).items():
            program, best = plan_programs.two_stage_jobs(rng, rng.randint(3, 30))
            ratios.append(self.plan(program, *QUICK)["makespan_us"] / self.makespan(best))
        report("Against Johnson's rule", ratios)
        self.assertLessEqual(max(ratios), 1.001, ratios)

    @too_slow_sanitized
    def test_realistic_programs_keep_up_with_their_references_and_with_advice(self):
        references = sorted(PROGRAMS.glob("*.reference.sched"))
        self.assertGreaterEqual(len(references), 20)
        ratios, over_advice = [], []
        for reference in references:
            program = reference.with_name(reference.name.replace(".reference", ""))
            limit = re.findall(r"(--memory) (\d+)MiB", program.read_text())
            options = [f"{option}={size}MiB" for option, size in limit]
            with self.subTest(program.name):
                answer = self.plan(program.read_text(), *options, *QUICK)
                known = self.ceval_json("explain", reference)
                self.assertEqual(known["races"], [])
                self.assertLessEqual(
                    max(peak_of(known), answer["peak_bytes"]), answer["limit_bytes"]
                )
                ratios.append(answer["makespan_us"] / known["makespan_us"])
                # Advice knows no limit on memory, so where it takes more, the plan may too.
                self.ceval("advise", program, "--without", "kernel-copy", "--save", "advised.sched")
                advised = self.ceval_json("explain", "advised.sched")
                if peak_of(advised) > answer["limit_bytes"]:
                    answer = self.plan(program.read_text(), *QUICK)
                over_advice.append(answer["makespan_us"] / advised["makespan_us"])
                self.assertLessEqual(ratios[-1], 1.02)
                self.assertLessEqual(over_advice[-1], 1.0001)
        report("Against the references", ratios)
        report("Against advice", over_advice)

    @unittest.skipUnless(shutil.which("taskset"), "taskset is absent")
    def test_one_core_gives_the_same_plan(self):
        command = [CEVAL, "plan", PROGRAMS / "video.sched", "--effort", "0.1", "--json"]
        core = str(min(os.sched_getaffinity(0)))
        alone = subprocess.check_output(["taskset", "-c", core, *command])
        self.assertEqual(alone, subprocess.check_output(command))


STREAMING = """
buffer stored[200] 10MiB pinned; buffer weights 10MiB; buffer state 1MiB
for layer in 0..200 {
  h2d default 10MiB reads=stored[layer] writes=weights name="fetch [1]"
  kernel default time=300us reads=weights, state writes=state name="layer"
}
"""


class Answers(PlanTest):
    def rival_of(self, text, *options):
        notes = self.plan(text, *QUICK, *options)["notes"]
        return "".join(note for note in notes if "less than this plan" in note)

    def test_it_says_when_advice_or_the_input_is_faster(self):
        # GPUs 0 and 1 share an uplink, and a plan leaves work on its GPU.
        pair = "machine dgx-a100\nfor g in 0..2 { h2d default 1GiB gpu=g writes=x[g] }\n"
        self.assertRegex(
            self.rival_of(pair), r"--what-if spread-gpus.* (49|50)% less than this plan$"
        )
        racy = "buffer h 1KiB pinned\nkernel default time=1ms writes=h\nhost 1ms reads=h\n"
        self.assertRegex(self.rival_of(racy), "^As written.*but it has races")
        self.assertEqual(self.rival_of(racy.replace("host", "sync; host")), "")

    def test_a_rival_does_without_what_the_plan_must(self):
        launches = "buffer x 1KiB\nfor i in 0..50 { kernel default time=1us reads=x writes=x }\n"
        self.assertEqual(self.rival_of(launches, "--without=graph"), "")

    def test_repeated_work_comes_out_as_one_loop_with_two_buffers(self):
        answer = self.plan(STREAMING)
        lines = answer["schedule"].splitlines()
        self.assertIn("for i in 0..200 {", lines)
        self.assertIn(' reads=stored[i] writes=weights[i % 2] name="fetch [1]"', answer["schedule"])
        self.assertLess(len(lines), 20)
        self.assertEqual(answer["peak_bytes"], 21 * MIB)
        # One upload at 49.46 GB/s, then the kernels without a pause.
        self.assertAlmostEqual(answer["lower_bound_us"], 212 + 200 * 300, delta=2)
        self.assertLess(answer["makespan_us"], 1.01 * answer["lower_bound_us"])
        explained = self.ceval_json("explain", "out.sched")
        self.assertEqual(
            (explained["makespan_us"], explained["races"]), (answer["makespan_us"], [])
        )
        without = {it["key"]: it["without_us"] for it in answer["decisions"]}
        self.assertEqual([*without], ["streams", "buffers"])
        self.assertAlmostEqual(without["buffers"], 200 * (212 + 300), delta=3000)

    def test_it_says_what_more_memory_would_buy(self):
        answer = self.plan(STREAMING, "--memory", "12MiB", *QUICK)
        self.assertEqual(self.keys(answer), [])
        (offer,) = answer["more_memory"]
        self.assertEqual(offer["limit_bytes"], 24 * MIB)
        self.assertAlmostEqual(offer["makespan_us"], 200 * 300, delta=900)

    def test_a_technique_that_gains_under_a_percent_is_left_out(self):
        text = """
            buffer h 1MiB pinned; buffer x 1MiB; buffer y 1MiB
            for i in 0..3 {
              h2d default 1MiB divisible reads=h writes=x
              kernel default time=10ms divisible reads=x writes=y
            }
        """
        answer = self.plan(text, *QUICK)
        self.assertEqual((self.keys(answer), answer["operations"]), ([], 6))

    def test_without_leaves_a_technique_out(self):
        text = (PROGRAMS / "short-kernels.sched").read_text()
        self.assertEqual(self.keys(self.plan(text, *QUICK)), ["graph"])
        self.assertEqual(self.keys(self.plan(text, "--without", "graph", *QUICK)), [])

    def test_the_names_that_it_adds_are_new(self):
        text = STREAMING.replace("stored", "work").replace("state", "i").replace("200", "9")
        plan = self.plan(text, *QUICK)["schedule"]
        self.assertRegex(plan, r"(?s)stream work2.*for i2 in 0..9 .* reads=work\[i2\]")

    def test_a_program_that_does_not_fit_is_told_what_it_needs(self):
        path = self.write("in.sched", STREAMING)
        result = self.ceval("plan", path, "--memory", "8MiB", "-o", "out.sched", *QUICK, status=2)
        self.assertRegex(result.stderr, r":[45]:3: .* needs 11 MiB \(--memory 11MiB\)")
        self.assertFalse((self.folder / "out.sched").exists())
        self.assertEqual(self.plan(STREAMING, "--memory", "11MiB", *QUICK)["peak_bytes"], 11 * MIB)

    def test_bad_input(self):
        for text, options, message in [
            (
                "h2d default 1MiB writes=x\nkernel default time=1ms",
                [],
                r":2:1: .* reads= or writes=",
            ),
            ("clock c period=1ms\ntick c", [], r":2:1: this tick cannot be planned"),
            ("sync", [], "no work to plan"),
            ("for i in 0..100001 { memset default 1B writes=x }", [], "limit of 100000"),
            (STREAMING, ["--memory", "8"], "--memory needs a size"),
            (STREAMING, ["--without", "graphs"], "not 'graphs'"),
        ]:
            with self.subTest(message):
                result = self.ceval("plan", self.write("in.sched", text), *options, status=2)
                self.assertRegex(result.stderr, message)
