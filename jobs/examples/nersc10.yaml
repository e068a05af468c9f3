version: 1
name: nersc10
description: NERSC-10's sequential and random patterns, judged by its rules
# The vendor may choose ranks-per-host, and the sequential transfer-size with block-size equal to it.
# NERSC asks for one node of each kind, 15% of the nodes, and the best count: add counts to hosts to find it.
# Report a write and a read from the same point, in decimal MB/s: mb_per_second in mlior report --csv.
steps:
  - name: sequential-n-to-n
    workload: ior
    size-per-host: 1.6 x RAM
    options:
      file-per-proc: true
      transfer-size: 1M
      block-size: 1M
      memory-per-node: 80%
    sweep:
      hosts: [1, 15%, all]
  - name: sequential-n-to-1
    workload: ior
    size-per-host: 1.6 x RAM
    options:
      transfer-size: 1M
      block-size: 1M
      memory-per-node: 80%
    sweep:
      hosts: [15%, all]
  - name: random-n-to-n
    workload: ior
    size-per-host: 1.6 x RAM
    options:
      file-per-proc: true
      transfer-size: 4K
      random-offset: 1
      memory-per-node: 80%
    sweep:
      hosts: [1, 15%, all]
rules: [nersc10]
