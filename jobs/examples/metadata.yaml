version: 1
name: metadata
description: What one shared folder loses against a folder per rank, with empty and 3,901-byte files
repetitions: 3
steps:
  - name: files
    workload: mdtest
    # Creation stops after this long, and the other phases go over the files that it made.
    time-limit: 30s
    options:
      files-only: true
      items: 100000
    sweep:
      unique-dir: [true, false]
      file-size: [0, 3901]
