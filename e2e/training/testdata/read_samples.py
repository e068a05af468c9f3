"""Print the SHA-256 of each sample of a data set, in order, using no code of mlior's.

usage: read_samples.py FORMAT FOLDER
"""
import hashlib
import pathlib
import struct
import subprocess
import sys
import tempfile


def below(folder):
    return sorted(path for path in pathlib.Path(folder).rglob("*") if path.is_file())


def files(train):
    return [path.read_bytes() for path in below(train)]


def npz(train):
    import numpy

    for path in below(train):
        arrays = numpy.load(path)
        for name in ["x"] if arrays.files == ["x", "y"] else arrays.files:
            assert arrays[name].dtype == numpy.uint8
            yield arrays[name].tobytes()


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(data):
    end = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[:end])), data[end:]


def fields(message):
    """Yield (number, bytes) for a protocol buffer whose fields all have a length."""
    while message:
        assert message[0] & 7 == 2
        length, rest = varint(message[1:])
        assert length <= len(rest)
        yield message[0] >> 3, rest[:length]
        message = rest[length:]


def tfrecord(train):
    assert masked_crc(b"hello").hex() == "bb1f1c19"  # as TensorBoard's writer has it
    for path in below(train):
        data = path.read_bytes()
        while data:
            end = 12 + struct.unpack("<Q", data[:8])[0]
            assert data[8:12] == masked_crc(data[:8]) and data[end : end + 4] == masked_crc(data[12:end])
            entries = [dict(fields(entry)) for _, entry in fields(dict(fields(data[12:end]))[1])]
            features = {entry[1]: dict(fields(entry[2])) for entry in entries}
            image = dict(fields(features[b"image"][1]))[1]
            assert varint(dict(fields(features[b"size"][3]))[1])[0] == len(image)
            yield image
            data = data[end + 4 :]


def tar(train):
    with tempfile.TemporaryDirectory() as folder:
        for path in below(train):
            subprocess.run(["tar", "-xf", path, "-C", folder], check=True)
        return files(folder)


def indexed(train):
    import numpy

    data = (train / "data.bin").read_bytes()
    offsets, sizes = (numpy.fromfile(train / f"data.bin.{kind}.idx", "<i8") for kind in ("off", "sz"))
    assert len(offsets) == len(sizes) and sizes.sum() == len(data)
    return [data[offset : offset + size] for offset, size in zip(offsets, sizes)]


def hdf5(train):
    import h5py

    for path in below(train):
        with h5py.File(path, "r") as file:
            records = file["records"]
            if "offsets" in file:
                offsets = file["offsets"][:]
                yield from (records[start:end].tobytes() for start, end in zip(offsets, offsets[1:]))
            else:
                yield from (row.tobytes() for row in records)


def lmdb(train):
    import lmdb

    with lmdb.open(str(train), readonly=True, lock=False).begin() as transaction:
        for number, (key, value) in enumerate(transaction.cursor()):
            assert key == b"%010d" % number
            yield value


def squashfs(train):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["unsquashfs", "-q", "-n", "-d", folder + "/x", train / "data.sqfs"], check=True)
        return files(folder)


for sample in globals()[sys.argv[1]](pathlib.Path(sys.argv[2], "train")):
    print(hashlib.sha256(sample).hexdigest())
