"""What the interfaces cost: start-up, a quick call, a job, and many clients. Arguments choose among these."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import psutil

from brevilex import phonotactics
from brevilex.runtime.client import Client
from brevilex.v1.common_pb2 import Input
from brevilex.v1.phonotactics_pb2 import PhonotacticsScoreRequest, PhonotacticsScoreResponse
from tests.interfaces import brevilex, made_up_frequencies, running_server

CLIENTS, SECONDS = 32, 60


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@contextmanager
def scoring(word: str = "pataka") -> Iterator[tuple[Callable[[], Callable[[], object]], psutil.Process]]:
    """A warm server with a model of 20,000 words, and a maker of clients that score one word."""
    with tempfile.TemporaryDirectory() as store, running_server(store, "phonotactics") as (address, process):
        with Client(address) as client:
            client.run(phonotactics.train, made_up_frequencies(20_000).split()[::2])
            model = next(item.id for item in client.store.items() if item.kind == "model")
        request = PhonotacticsScoreRequest(model=Input(folder_id=model), words=Input(text=word))

        def connect() -> Callable[[], object]:
            channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
            score = channel.unary_unary(
                "/brevilex.v1.PhonotacticsService/Score",
                PhonotacticsScoreRequest.SerializeToString,
                PhonotacticsScoreResponse.FromString,
            )
            return partial(score, request, timeout=SECONDS)

        median_seconds(connect(), 20)
        yield connect, psutil.Process(process.pid)


def start() -> None:
    for command in (["--help"], ["phonotactics", "--help"], ["phonotactics", "train", "-"]):
        seconds = median_seconds(partial(brevilex, *command, input="pat\ntap\n"), 7)
        print(f"brevilex {' '.join(command)}: {seconds:.2f} s")


def call(repeats: int = 1000) -> None:
    for word in "pataka", "p a t a k a":
        with scoring(word) as (connect, server):
            before = sum(server.cpu_times()[:2])
            seconds = median_seconds(connect(), repeats)
            cpu = (sum(server.cpu_times()[:2]) - before) / repeats
        print(f"Score {word!r} over gRPC: median {1e3 * seconds:.2f} ms; the server's CPU {1e3 * cpu:.2f} ms")


def jobs() -> None:
    """Each call has a new seed, so that the server has a new result to store."""
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder, "store"), "phonotactics", stderr=subprocess.DEVNULL) as (address, _),
        Client(address) as client,
    ):
        (small := Path(folder, "small.txt")).write_text(made_up_frequencies(50))
        letters = np.random.default_rng(0).choice(np.frombuffer(b"ptkmnaiu", np.uint8), (500_000, 100))
        letters[:, -1] = ord("\n")
        (large := Path(folder, "large.txt")).write_bytes(letters.tobytes())
        model, seeds = phonotactics.train(small), itertools.count()
        client.result(client.submit(phonotactics.score, model, small))
        phonotactics.score(model, small)

        def command(*flags: str) -> None:
            brevilex("phonotactics", "train", small, "--seed", next(seeds), *flags)

        works: dict[str, tuple[Callable[[], object], int]] = {
            "Train on 50 words in Python": (lambda: phonotactics.train(small, seed=next(seeds)), 30),
            "  through Client.run": (lambda: client.run(phonotactics.train, small, seed=next(seeds)), 30),
            "  as a command": (command, 3),
            "  as a command with --server": (partial(command, "--server", address), 3),
            "Score 50 MB in Python": (partial(phonotactics.score, model, large), 1),
            "  as a job": (lambda: client.result(client.submit(phonotactics.score, model, large)), 1),
        }
        for label, (work, repeats) in works.items():
            if repeats > 1:
                work()
            before, seconds = family_cpu(), median_seconds(work, repeats)
            cpu = (family_cpu() - before) / repeats
            print(f"{label}: median {seconds:.3f} s; CPU of all processes {cpu:.3f} s")


def family_cpu() -> float:
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def crowd() -> None:
    def keep_calling(score: Callable[[], object]) -> tuple[int, int]:
        answered = errors = 0
        while time.monotonic() < deadline:
            try:
                score()
                answered += 1
            except grpc.RpcError:
                errors += 1
        return answered, errors

    with scoring() as (connect, server), ThreadPoolExecutor(CLIENTS) as pool:
        deadline = time.monotonic() + SECONDS
        counts = pool.map(keep_calling, [connect() for _ in range(CLIENTS)])
        memory = []
        for _ in range(6):
            time.sleep(SECONDS / 6)
            memory.append(server.memory_info().rss >> 20)
        answered, errors = map(sum, zip(*counts, strict=True))
    print(f"{CLIENTS} clients for {SECONDS} s: {answered:,} answers, {errors} errors; MiB over time {memory}")


if __name__ == "__main__":
    parts = {"start": start, "call": call, "jobs": jobs, "crowd": crowd}
    for name in sys.argv[1:] or parts:
        parts[name]()
