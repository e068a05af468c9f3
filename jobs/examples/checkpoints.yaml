version: 1
name: checkpoints
description: Save and load time of a 172 GiB checkpoint, by shards and threads
repetitions: 3
steps:
  - name: checkpoint
    workload: checkpoint
    # GPT-3 13B. On a small disk: --set size-total=8G
    size-total: 172G
    sweep:
      shards: [8, 32]
      threads: [1, 4]
