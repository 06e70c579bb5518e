"""Pairs of PyTorch operators in two streams, for judging `ceval record --counters` on a GPU.

pairs.py time SEED FILE   writes each pair's time together, in a process with no profiler
pairs.py serial SEED      runs each pair with a sync between its halves, in the NVTX range "all"
pairs.py train            takes 40 training steps, each in the range "step", and prints a checksum
"""

import itertools
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

PAIRS, REPEATS = 24, 3
Operator = Callable[[], object]


def data(*shape: int, kind: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=kind)


def operators() -> dict[str, Operator]:
    """Each takes 0.1 to 0.6 ms on an H100, so that the GPU sets the pace."""
    wide, square = data(8192, 16384), data(4096, 4096)
    single, few = data(2048, 2048, kind=torch.float32), data(48, 1 << 18, kind=torch.float32)
    double, heads = data(2048, 2048, kind=torch.float64), data(4, 16, 2048, 128)
    vector, thin, rows = data(16384), data(16, 16384), torch.randint(8192, (8192,), device="cuda")
    columns = data(1024, 8192, kind=torch.float32)
    return {
        "add": lambda: wide + 1,
        "attention": lambda: functional.scaled_dot_product_attention(heads, heads, heads),
        "colscan": lambda: columns.cumsum(0),
        "decode": lambda: thin @ wide.T,
        "dgemm": lambda: double @ double,
        "fewsoftmax": lambda: few.softmax(1),
        "gather": lambda: wide[rows],
        "gelu": lambda: functional.gelu(wide),
        "gemm": lambda: square @ square,
        "gemv": lambda: wide @ vector,
        "norm": lambda: functional.layer_norm(wide, (16384,)),
        "scan": lambda: few.cumsum(1),
        "sgemm": lambda: single @ single,
        "softmax": lambda: wide.softmax(1),
        "sum": lambda: wide.sum(1),
        "transpose": columns.T.contiguous,
    }


def chosen_pairs(seed: int) -> dict[str, tuple[Operator, Operator]]:
    """Seeds 0 to 9 give sets that share no pair."""
    first, second = operators(), operators()
    names = list(itertools.product(first, second))
    random.Random(0).shuffle(names)
    return {f"{a}-{b}": (first[a], second[b]) for a, b in names[seed * PAIRS :][:PAIRS]}


def run(pair: tuple[Operator, Operator], streams: list[torch.cuda.Stream], syncs: bool) -> None:
    for operator, stream in zip(pair, streams, strict=True):
        torch.cuda.set_stream(stream)
        for _ in range(REPEATS):
            operator()
        if syncs or stream is streams[-1]:
            torch.cuda.synchronize()


def time_us(
    pair: tuple[Operator, Operator], streams: list[torch.cuda.Stream], syncs: bool
) -> float:
    times = []
    for _ in range(11):
        time.sleep(0.002)  # or matrix products would lower the clock
        start = time.perf_counter()
        run(pair, streams, syncs)
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def train() -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model, batch = layer.cuda().bfloat16(), data(32, 128, 1024)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(40):
        with torch.cuda.nvtx.range("step"):
            optimizer.zero_grad()
            (model(batch) - batch).square().mean().backward()
            optimizer.step()
            torch.cuda.synchronize()
    total = sum(float(weights.detach().double().abs().sum()) for weights in model.parameters())
    print(f"checksum {total!r}", file=sys.stderr)


def main(mode: str, seed: str = "0", path: str = "") -> None:
    if mode == "train":
        train()
        return
    pairs, streams = chosen_pairs(int(seed)), [torch.cuda.Stream(), torch.cuda.Stream()]
    torch.cuda.synchronize()
    for pair in 2 * list(pairs.values()):
        run(pair, streams, syncs=True)
    if mode == "time":
        times = {
            name: {
                "together": time_us(pair, streams, False),
                "serial": time_us(pair, streams, True),
            }
            for name, pair in pairs.items()
        }
        Path(path).write_text(json.dumps(times))
        return
    with torch.cuda.nvtx.range("all"):
        for name, pair in pairs.items():
            time.sleep(0.002)
            with torch.cuda.nvtx.range(name):
                run(pair, streams, syncs=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
