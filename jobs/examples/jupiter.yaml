version: 1
name: jupiter
description: JUPITER's easy and hard patterns, judged by its rules
# Raise the size until an execution lasts 60 s and no server can cache it.
# JUPITER asks for one node and for the best count above 64: add counts to hosts to find it.
# Its flags have no fsync. This job flushes, which can only lower a write; --set fsync=false leaves that out.
# Its score is the mean write plus the mean read: mean_bytes_per_second in mlior report --csv.
repetitions: 3
steps:
  - name: easy
    workload: ior
    size-per-host: 128G
    options:
      file-per-proc: true
      transfer-size: 16M
    sweep:
      hosts: [1, all]
  - name: hard
    workload: ior
    size-per-host: 128G
    options:
      transfer-size: 4K
      block-size: 4K
    sweep:
      hosts: [1, all]
rules: [jupiter]
