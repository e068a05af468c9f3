version: 1
name: shared-vs-per-process
description: What one shared file loses against a file per process, by transfer size
repetitions: 3
steps:
  - name: files
    workload: ior
    size-per-rank: 1G
    time-limit: 30s
    sweep:
      file-per-proc: [true, false]
      transfer-size: [64K, 1M, 16M]
