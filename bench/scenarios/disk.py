"""What this disk asks for one durable write, which no daemon can go below."""

import os
from statistics import median
from time import monotonic

from bench.rig.lab import Lab, Numbers

PAGE = bytes(4096)
WRITES = 200


def disk(lab: Lab) -> Numbers:
    times = []
    with open(lab.folder / "pages", "wb", buffering=0) as file:
        file.write(PAGE * WRITES)  # as a write-ahead log is, once it has wrapped round
        os.fsync(file)
        for number in range(WRITES):
            start = monotonic()
            os.pwrite(file.fileno(), PAGE, number * len(PAGE))
            os.fdatasync(file)
            times.append((monotonic() - start) * 1000)
    return {"sync": median(times)}
