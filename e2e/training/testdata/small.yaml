model:
  name: small
  model_size_bytes: 5000
workflow:
  train: True
  checkpoint: True
dataset:
  data_folder: data/small
  format: tfrecord
  num_files_train: 6
  num_subfolders_train: 2
  num_samples_per_file: 5
  record_length_bytes: 1000.5
reader:
  batch_size: 3
  read_threads: 2
  file_shuffle: seed
train:
  epochs: 2
  total_training_steps: 4
  computation_time: {mean: 0.002, stdev: 0.001}
checkpoint:
  checkpoint_after_epoch: 2
metric:
  au: 0.70
