version: 1
name: formats
description: Read speed of the same samples in each data-set format
# hdf5 and lmdb need their libraries, and squashfs needs squashfs-tools. To leave some out:
#   --set "format=[files, tar, tfrecord]"
repetitions: 3
steps:
  - name: make
    workload: dataset
    options:
      samples: 4000
      sample-size: 110K
    sweep:
      format: [files, npz, tfrecord, tar, indexed, hdf5, lmdb, squashfs]
  - name: read
    workload: train
    ranks: 1
    options:
      batch: 32
      compute-time: 0
      readers: 4
      epochs: 1
