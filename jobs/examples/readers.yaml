version: 1
name: readers
description: How many readers one H100 needs to stay busy on CosmoFlow
repetitions: 3
steps:
  - name: make
    workload: dataset
    options:
      workload: cosmoflow
      # About 5 GiB. For figures that count, make it 5 times the clients' RAM.
      files: 2000
  - name: read
    workload: train
    ranks: 1
    options:
      accelerator: h100
      epochs: 1
    sweep:
      readers: doubling to 16
