# A job as version 1 of the format has it. Every later mlior must run this file unchanged.
version: 1
name: sample
description: Two ways of writing, on one rank and on more
repetitions: 2
steps:
  - name: files
    workload: ior
    size-per-rank: 256K
    options:
      transfer-size: 64K
    sweep:
      ranks: [1, 3]
      file-per-proc: [true, false]
  - name: model
    workload: checkpoint
    ranks: 50%
    size-total: 1M
require:
  - save <= 1h
