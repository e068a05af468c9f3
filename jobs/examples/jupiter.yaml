version: 1
name: jupiter
description: JUPITER's easy and hard patterns, judged by its rules
# Raise the size until an execution lasts 60 s and no server can cache it.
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
