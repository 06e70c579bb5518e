"""Writes random schedules that have shaped nothing in the model, to judge it on a GPU.

python3 tests/gpu/random_schedules.py FOLDER SEED COUNT && ceval validate --calibrate FOLDER/*.sched

Each has 10 to 120 steps on up to eight streams. Three quarters of them are plain copies,
kernels and waits, and the rest come from the family that its name begins with. Together the
families use every statement that runs on one GPU. Collectives and peer copies need several.
"""

import math
import random
import sys
from collections.abc import Callable
from pathlib import Path


class Writer:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.streams = [f"s{i}" for i in range(self.random.randint(1, 8))]
        self.lines = [
            f"stream {name}{self.pick('', ' nonblocking', ' nonblocking')}"
            f"{self.pick('', '', '', ' priority=high')}"
            for name in self.streams
        ]
        self.events: list[str] = []

    def pick(self, *choices: object) -> str:
        return str(self.random.choice(choices))

    def between(self, least: float, most: float) -> int:
        """Even over the orders of magnitude."""
        return round(math.exp(self.random.uniform(math.log(least), math.log(most))))

    def stream(self) -> str:
        return self.pick(*self.streams)

    def name(self, prefix: str) -> str:
        return f"{prefix}{len(self.lines)}"

    def copy(self, stream: str, options: str = "") -> str:
        return f"{self.pick('h2d', 'd2h')} {stream} {self.between(16, 16384)}KiB {options}"

    def kernel(self, stream: str) -> str:
        shape = self.pick("", "blocks=8", "blocks=100", "blocks=600 threads=256", "blocks=2000")
        return f"kernel {stream} time={self.between(10, 600)}us {shape}"

    def order(self, options: str = "") -> str:
        if self.events and self.random.random() < 0.6:
            return self.pick(*3 * [f"wait {self.stream()}"], "sync") + f" {self.pick(*self.events)}"
        self.events.append(self.name("e"))
        return f"record {self.stream()} {self.events[-1]} {options}"

    def plain(self) -> str:
        draw = self.random.random()
        if draw < 0.35:
            return self.copy(self.stream())
        if draw < 0.7:
            return self.kernel(self.stream())
        if draw < 0.8:
            return f"{self.pick('d2d', 'memset')} {self.stream()} {self.between(64, 65536)}KiB"
        if draw < 0.92:
            return self.order()
        return self.pick("sync", f"sync {self.stream()}", *2 * [f"host {self.between(5, 300)}us"])

    def working_kernel(self) -> str:
        blocks = self.pick("", "", "blocks=32", "blocks=264")
        return f"kernel {self.stream()} " + self.pick(
            f"bytes={self.between(16, 512)}MiB {blocks}",
            f"flops={self.between(1, 20)}GFLOP {blocks}",
            f"time={self.between(20, 400)}us blocks=132 threads=256 "
            f"shared={self.between(8, 100)}KiB",
        )

    def mapped_kernel(self) -> str:
        side = self.pick("host_read", "host_write")
        return f"kernel {self.stream()} {side}={self.between(64, 8192)}KiB"

    def shaped_copy(self) -> str:
        count, size = self.between(4, 64), self.between(4, 256)
        shape = self.pick(f"batch={count}", f"rows={count} pitch={2 * size}KiB")
        return f"{self.pick('h2d', 'd2h')} {self.stream()} {count * size}KiB {shape}"

    def host_work(self) -> str:
        return self.pick(
            f"callback {self.stream()} {self.between(20, 400)}us",
            f"h2h {self.stream()} {self.between(64, 2048)}KiB",
            self.copy(self.stream(), "sync"),
        )

    def allocation(self) -> str:
        name, size, stream = self.name("b"), f"{self.between(1, 8)}MiB", self.stream()
        begin, end = self.random.choice(
            [
                (f"alloc {name} {size}", f"free {name}"),
                (f"alloc {name} {size} pinned", f"free {name}"),
                (f"alloc {name} {size} stream={stream}", f"free {name} stream={stream}"),
                (f"register {name} {size}", f"unregister {name}"),
            ]
        )
        return f"{begin}\n{self.kernel(stream)}\n{end}"

    def special_launch(self) -> str:
        kernel = f"kernel {self.stream()} time={self.between(10, 600)}us"
        if self.random.random() < 0.4:
            return self.order("timing")
        return f"{kernel} {self.pick('cooperative', 'blocks=8 first')}"

    def graph(self) -> str:
        name, stream = self.name("g"), self.stream()
        nodes = [
            self.pick(self.kernel(stream), self.kernel(stream), self.copy(stream))
            for _ in range(self.random.randint(2, 6))
        ]
        return f"graph {name} {{ {'; '.join(nodes)} }}\nlaunch {self.stream()} {name}"

    def other_thread(self) -> str:
        flag = self.name("f")
        work = self.pick(self.copy(self.stream()), self.kernel("perthread"))
        body = f"host {self.between(20, 400)}us; {work}; signal {flag}"
        return f"thread loader {{ {body} }}\nawait {flag}"

    def sample(self) -> str:
        clock = f"clock samples period={self.between(100, 600)}us\n"
        stream, is_first = self.stream(), not any("tick" in line for line in self.lines)
        work = self.pick(self.copy(stream), self.kernel(stream))
        end = self.pick(f"deliver {stream} samples", f"sync {stream}\ndeliver samples")
        return f"{clock * is_first}tick samples\n{work}\n{end}"


FAMILIES: dict[str, Callable[[Writer], str]] = {
    "plain": Writer.plain,
    "pageable": lambda writer: writer.copy(writer.stream(), "pageable"),
    "legacy": lambda writer: writer.pick(writer.copy("default"), writer.kernel("default")),
    "working": Writer.working_kernel,
    "mapped": Writer.mapped_kernel,
    "shaped": Writer.shaped_copy,
    "host": Writer.host_work,
    "memory": Writer.allocation,
    "launches": Writer.special_launch,
    "graph": Writer.graph,
    "threads": Writer.other_thread,
    "clocks": Writer.sample,
}


def main(folder: str, seed: str, count: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(int(count)):
        family = list(FAMILIES)[number % len(FAMILIES)]
        writer = Writer(f"{seed}/{number}")
        for step in range(writer.between(10, 120)):
            own = step == 3 or writer.random.random() < 0.25
            writer.lines.append((FAMILIES[family] if own else Writer.plain)(writer).rstrip())
        Path(folder, f"{family}-{number}.sched").write_text("\n".join(writer.lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
