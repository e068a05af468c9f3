"""Checks a folder of safetensors against the format's rules, and prints its element count."""
import json
import math
import os
import struct
import sys

WIDTHS = {"U8": 1, "F16": 2, "BF16": 2, "F32": 4}

folder = sys.argv[1]
with open(os.path.join(folder, "model.safetensors.index.json")) as file:
    index = json.load(file)

found, elements, total = {}, 0, 0
for name in sorted(os.listdir(folder)):
    if not name.endswith(".safetensors"):
        continue
    with open(os.path.join(folder, name), "rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(length))
        data = file.read()
    assert length % 8 == 0, "the header is not padded"
    assert all(isinstance(value, str) for value in header.pop("__metadata__").values())
    end = 0
    for tensor, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        count = math.prod(entry["shape"])
        assert entry["data_offsets"] == [end, end + count * WIDTHS[entry["dtype"]]], tensor
        assert tensor not in found, tensor
        found[tensor], end, elements = name, entry["data_offsets"][1], elements + count
    assert end == len(data), f"{name}: tensors do not cover the file"
    total += end

assert index["weight_map"] == found
assert index["metadata"]["total_size"] == total
print(elements)
