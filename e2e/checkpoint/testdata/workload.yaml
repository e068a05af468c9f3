model:
  name: small
  type: transformer
  num_layers: 4
  model_datatype: bf16
  parallelism:
    tensor: 2
    pipeline: 2
    data: 2
    zero_stage: 1
  transformer:
    vocab_size: 1000
    hidden_size: 64
    ffn_hidden_size: 128
    num_attention_heads: 8
    num_kv_heads: 2

workflow:
  train: False
  checkpoint: True

checkpoint:
  num_checkpoints_write: 3
  num_checkpoints_read: 2
  time_between_checkpoints: 0.01
