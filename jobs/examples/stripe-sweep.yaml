version: 1
name: stripe-sweep
description: The best stripe count and size for a shared file on Lustre or BeeGFS
repetitions: 3
steps:
  - name: layouts
    workload: ior
    size-per-rank: 1G
    time-limit: 30s
    options:
      # A multiple of every stripe size, so that no transfer straddles two stripes' locks.
      transfer-size: 16M
    sweep:
      stripe-count: doubling to 16
      stripe-size: [1M, 4M, 16M]
