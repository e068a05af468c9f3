version: 1
name: mlperf-checkpoint
description: MLPerf Storage's cycle of ten saves and ten loads of Llama 3 8B, judged by its rules, which ask for 8 ranks
steps:
  - name: llama3-8b
    workload: checkpoint
    options:
      model: mlperf-8b
      count: 10
      interval: 5s
rules: [mlperf-checkpoint]
