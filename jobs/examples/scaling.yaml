version: 1
name: scaling
description: How bandwidth and 4 KiB IOPS grow with the number of ranks, and where they level off
repetitions: 3
steps:
  - name: sequential
    workload: ior
    size-per-rank: 1G
    time-limit: 30s
    options:
      file-per-proc: true
      transfer-size: 1M
    sweep:
      ranks: doubling
  - name: random-4k
    workload: ior
    size-per-rank: 64M
    time-limit: 30s
    options:
      file-per-proc: true
      transfer-size: 4K
      random-offset: 1
      direct: true
    sweep:
      ranks: doubling
