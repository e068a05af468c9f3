package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/suggest"
)

// Format is a framework's way of putting a checkpoint into files. It is also a flag.
type Format string

// The layouts.
const (
	Files       Format = "files"
	DLIO        Format = "dlio"
	Megatron    Format = "megatron"
	DeepSpeed   Format = "deepspeed"
	DCP         Format = "dcp"
	Safetensors Format = "safetensors"
	Shared      Format = "shared"
)

var layouts = []Format{Files, DLIO, Megatron, DeepSpeed, DCP, Safetensors, Shared}

// DefaultFormat is a file for each shard, except that DLIO's models keep DLIO's files.
func DefaultFormat(job *model.Training) Format {
	if job.Architecture.Family == model.DLIO {
		return DLIO
	}
	return Files
}

// Set implements pflag.Value.
func (l *Format) Set(text string) error {
	if layout := Format(strings.ToLower(strings.TrimSpace(text))); slices.Contains(layouts, layout) {
		*l = layout
		return nil
	}
	names := make([]string, len(layouts))
	for i, layout := range layouts {
		names[i] = string(layout)
	}
	return fmt.Errorf("use one of %s%s", strings.Join(names, ", "), suggest.Hint(text, names))
}

func (l Format) String() string { return string(l) }

// Type implements pflag.Value.
func (Format) Type() string { return "layout" }

// IsStream reports that writes ignore where tensors end.
func (l Format) IsStream() bool { return l == Files || l == Shared }

// divide returns the job as the layout's framework divides its state for saving.
func (l Format) divide(job model.Training) model.Training {
	switch l {
	case Megatron: // gathers on data rank 0
		job.DP = 1
	case DCP: // spreads even replicated state over the data ranks
		job.Zero = 3
	}
	return job
}

// Folder names the folder of a step. Steps count from 1.
func (l Format) Folder(step int) string {
	switch l {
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
