package dlio

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/input/tree"
)

// keys maps each key, by its new name, to the field of c that it sets.
func (c *Config) keys() map[string]setter {
	model, data, reader, train, save := &c.Model, &c.Dataset, &c.Reader, &c.Train, &c.Checkpoint
	datatypes := []string{"fp16", "bf16", "fp32", "fp64", "int8", "uint8"}
	shuffles := []string{"off", "seed", "random"}
	setters := map[string]setter{
		"metric.au": fraction(&c.AU),

		"storage.storage_type": name(&c.Storage.Type),
		"storage.storage_root": text(&c.Storage.Root),

		"model.name":                            text(&model.Name),
		"model.model_size_bytes":                size(&model.SizeBytes),
		"model.num_layers":                      optionalCount(&model.Layers),
		"model.layer_parameters":                counts(&model.LayerParameters),
		"model.optimization_groups":             counts(&model.OptimizationGroups),
		"model.model_datatype":                  name(&model.Datatype, datatypes...),
		"model.optimizer_datatype":              name(&model.OptimizerDatatype, datatypes...),
		"model.parallelism.tensor":              count(&model.TensorParallel, 1),
		"model.parallelism.pipeline":            count(&model.PipelineParallel, 1),
		"model.parallelism.data":                optionalCount(&model.DataParallel),
		"model.parallelism.zero_stage":          count(&model.ZeroStage, 0),
		"model.transformer.vocab_size":          count(&model.Vocab, 1),
		"model.transformer.hidden_size":         count(&model.Hidden, 1),
		"model.transformer.ffn_hidden_size":     count(&model.FFN, 1),
		"model.transformer.num_attention_heads": count(&model.Heads, 1),
		"model.transformer.num_kv_heads":        count(&model.KVHeads, 1),

		"workflow.generate_data": boolean(&c.Workflow.GenerateData),
		"workflow.train":         boolean(&c.Workflow.Train),
		"workflow.checkpoint":    boolean(&c.Workflow.Checkpoint),

		"dataset.data_folder":               text(&data.Folder),
		"dataset.format":                    name(&data.Format),
		"dataset.num_files_train":           count(&data.Files, 0),
		"dataset.num_samples_per_file":      count(&data.SamplesPerFile, 1),
		"dataset.num_subfolders_train":      count(&data.Subfolders, 0),
		"dataset.record_length_bytes":       meanSize(&data.RecordBytes),
		"dataset.record_length_bytes_stdev": meanSize(&data.RecordStdDev),
		"dataset.record_dims":               counts(&data.dims),
		"dataset.record_element_type":       name(&data.elementType, slices.Sorted(maps.Keys(elementBytes))...),

		"reader.batch_size":            count(&reader.Batch, 1),
		"reader.read_threads":          count(&reader.Threads, 0),
		"reader.prefetch_size":         count(&reader.Prefetch, 0),
		"reader.file_shuffle":          name(&reader.FileShuffle, shuffles...),
		"reader.sample_shuffle":        name(&reader.SampleShuffle, shuffles...),
		"reader.transfer_size":         size(&reader.TransferBytes),
		"reader.preprocess_time":       reader.PreprocessTime.set,
		"reader.preprocess_time_stdev": seconds(&reader.PreprocessTime.StdDev),
		"reader.odirect":               boolean(&reader.Direct),

		"train.epochs":                 count(&train.Epochs, 1),
		"train.total_training_steps":   optionalCount(&train.TotalSteps),
		"train.seed":                   count(&train.Seed, 0),
		"train.seed_change_epoch":      boolean(&train.SeedChangeEpoch),
		"train.computation_time":       train.ComputationTime.set,
		"train.computation_time_stdev": seconds(&train.ComputationTime.StdDev),

		"checkpoint.checkpoint_after_epoch":     optionalCount(&save.AfterEpoch),
		"checkpoint.epochs_between_checkpoints": optionalCount(&save.EpochsBetween),
		"checkpoint.steps_between_checkpoints":  optionalCount(&save.StepsBetween),
		"checkpoint.num_checkpoints_write":      optionalCount(&save.Writes),
		"checkpoint.num_checkpoints_read":       optionalCount(&save.Reads),
		"checkpoint.time_between_checkpoints":   optionalSeconds(&save.TimeBetween),
		"checkpoint.checkpoint_folder":          text(&save.Folder),
		"checkpoint.mode":                       name(&save.Mode, "default", "subset"),
		"checkpoint.checkpoint_mechanism_classname": func(tree.Node) error {
			return errors.New("mlior cannot run a Python class, so it would measure other I/O; remove the line")
		},
	}
	for _, keys := range onlyAs {
		for key := range keys {
			setters[key] = func(node tree.Node) error {
				if node.Kind == tree.Text || len(node.Items) > 0 {
					c.limited[key] = strings.ToLower(node.Text)
				}
				return nil
			}
		}
	}
	return setters
}

// renamed maps old keys, and spellings in shipped files, to their new names.
var renamed = map[string]string{
	"data_reader":                     "reader",
	"dataset.record_length":           "dataset.record_length_bytes",
	"dataset.record_length_stdev":     "dataset.record_length_bytes_stdev",
	"model.model_size":                "model.model_size_bytes",
	"checkpoint.model_size":           "model.model_size_bytes",
	"checkpoint.num_layers":           "model.num_layers",
	"checkpoint.layer_parameters":     "model.layer_parameters",
	"checkpoint.optimization_groups":  "model.optimization_groups",
	"checkpoint.tensor_parallelism":   "model.parallelism.tensor",
	"checkpoint.pipeline_parallelism": "model.parallelism.pipeline",
}

// unused are DLIO's keys and sections that change none of the I/O that is measured. They concern its
// output, its memory or file names, matter only beside a key that is refused, or are not read by DLIO either.
var unused = strings.Fields(`
	defaults hydra profiling evaluation logging framework output.folder output.log_file
	model.type workflow.debug workflow.profiling storage.storage_options
	dataset.file_prefix dataset.num_subfolders_eval dataset.keep_files
	dataset.record_length_bytes_resize dataset.record_length_resize dataset.record_element_bytes
	dataset.chunk_size dataset.compression_level dataset.generation_buffer_size
	reader.shuffle_size reader.computation_threads reader.dont_use_mmap reader.batch_size_eval reader.pin_memory
	reader.file_access reader.multiprocessing_context reader.transformed_record_dims reader.transformed_record_element_type
	checkpoint.ksm
`)
