"""Prints the best samples per second of a DataLoader that only reads and batches files."""
import pathlib
import sys
import time

import torch

WORKERS, BATCH, SAMPLE_BYTES, REPETITIONS = map(int, sys.argv[1:])


class Files(torch.utils.data.Dataset):
    paths = [str(path) for path in pathlib.Path("data").rglob("*") if path.is_file() and path.stat().st_size == SAMPLE_BYTES]

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        data = bytearray(SAMPLE_BYTES)
        with open(self.paths[index], "rb", buffering=0) as file:
            file.readinto(data)
        return torch.frombuffer(data, dtype=torch.uint8)


# Workers that last keep the cost of starting them out of the best epoch.
loader = torch.utils.data.DataLoader(
    Files(), batch_size=BATCH, shuffle=True, drop_last=True, num_workers=WORKERS, persistent_workers=True)
best = 0
for _ in range(REPETITIONS):
    start = time.monotonic()
    samples = sum(len(batch) for batch in loader)
    best = max(best, samples / (time.monotonic() - start))
print(best)
