"""Prints the best bytes per second of writers that each torch.save and fsync one shard."""
import multiprocessing
import os
import sys
import time

import torch

WRITERS, BYTES, REPETITIONS = map(int, sys.argv[1:])
TENSOR_BYTES = min(16 << 20, BYTES // WRITERS)


def write(rank, barrier, spans):
    torch.set_num_threads(1)
    state = {f"layer{i}": torch.rand(TENSOR_BYTES // 4) for i in range(BYTES // WRITERS // TENSOR_BYTES)}
    path = f"shard{rank}.pt"
    for repetition in range(REPETITIONS):
        barrier.wait(timeout=300)
        start = time.monotonic()
        with open(path, "wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        spans.put((repetition, start, time.monotonic()))
        barrier.wait(timeout=300)
        os.remove(path)


context = multiprocessing.get_context("fork")
barrier, spans = context.Barrier(WRITERS), context.Queue()
processes = [context.Process(target=write, args=(rank, barrier, spans)) for rank in range(WRITERS)]
for process in processes:
    process.start()
ended = [spans.get(timeout=300) for _ in range(WRITERS * REPETITIONS)]
for process in processes:
    process.join()
rounds = [[span for span in ended if span[0] == repetition] for repetition in range(REPETITIONS)]
print(BYTES / min(max(span[2] for span in one) - min(span[1] for span in one) for one in rounds))
