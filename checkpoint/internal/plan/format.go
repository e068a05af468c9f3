package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
)

// Format is a framework's way of putting a checkpoint into files. It is also a flag.
type Format string

// These are the values of --layout.
const (
	Files       Format = "files"
	DLIO        Format = "dlio"
	Megatron    Format = "megatron"
	DeepSpeed   Format = "deepspeed"
	DCP         Format = "dcp"
	Safetensors Format = "safetensors"
	Shared      Format = "shared"
)

var formats = []Format{Files, DLIO, Megatron, DeepSpeed, DCP, Safetensors, Shared}

// DefaultFormat is a file for each shard, except that DLIO's models keep DLIO's files.
func DefaultFormat(training *model.Training) Format {
	if training.Architecture.Family == model.DLIO {
		return DLIO
	}
	return Files
}

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	if format := Format(strings.ToLower(strings.TrimSpace(text))); slices.Contains(formats, format) {
		*f = format
		return nil
	}
	names := lists.Map(formats, func(format Format) string { return string(format) })
	return fmt.Errorf("use one of %s%s", strings.Join(names, ", "), suggest.Hint(text, names))
}

func (f Format) String() string { return string(f) }

// Type implements pflag.Value.
func (Format) Type() string { return "layout" }

// IsStream reports that writes ignore where tensors end.
func (f Format) IsStream() bool { return f == Files || f == Shared }

// divide returns the training job as the format's framework divides its state for saving.
func (f Format) divide(training model.Training) model.Training {
	switch f {
	case Megatron: // gathers on data rank 0
		training.DP = 1
	case DCP: // spreads even replicated state over the data ranks
		training.Zero = 3
	}
	return training
}

// Folder names the folder of a step. Steps count from 1.
func (f Format) Folder(step int) string {
	switch f {
	case DLIO:
		return fmt.Sprintf("global_epoch1_step%d", step)
	case Megatron:
		return fmt.Sprintf("iter_%07d", step)
	case DeepSpeed:
		return fmt.Sprintf("global_step%d", step)
	default:
		return fmt.Sprintf("step-%d", step)
	}
}

// Commit is the last act of a save: the small file that declares it complete.
type Commit struct {
	Name string // below the folder that holds all steps
	// Tracker means that one file serves all steps, and is overwritten in place with
	// content that never gets shorter. Otherwise it is written as Name.tmp and renamed.
	Tracker bool
	Content []byte
}

// Commit returns the marker of a step.
func (p *Plan) Commit(step int) Commit {
	folder := p.Format.Folder(step)
	note := fmt.Appendf(nil, "mlior checkpoint: step %d, %d files, %d bytes\n", step, p.Files, p.Bytes)
	switch p.Format {
	case Megatron:
		return Commit{Name: "latest_checkpointed_iteration.txt", Tracker: true, Content: []byte(strconv.Itoa(step))}
	case DeepSpeed:
		return Commit{Name: "latest", Tracker: true, Content: []byte(folder)}
	case DCP:
		return Commit{Name: folder + "/.metadata", Content: note}
	case Safetensors:
		return Commit{Name: folder + "/model.safetensors.index.json", Content: p.tensors.index}
	default:
		return Commit{Name: folder + "/COMMITTED", Content: note}
	}
}
