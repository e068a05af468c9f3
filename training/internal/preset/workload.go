// Package preset holds MLPerf Storage's training workloads and its formulas.
package preset

import (
	"slices"
	"time"
)

// Workload is a data set and the way that training reads it.
type Workload struct {
	Name      string
	Format    string
	Shape     Shape
	Readers   int
	Epochs    int
	Steps     int64   // the most in an epoch; 0 for no limit
	Threshold float64 // percent
	// Accelerators are the published measurements, newest last.
	Accelerators []Accelerator
	Checkpoints  Checkpoints
}

// Accelerator is a measured training step.
type Accelerator struct {
	Name    string
	Batch   int64
	Compute time.Duration
}

// Checkpoints says what a model saves, and when: by steps if EverySteps is set, else by epochs.
type Checkpoints struct {
	Bytes       int64
	EverySteps  int64
	AfterEpoch  int // the first one, counting from 1
	EveryEpochs int
}

const us = time.Microsecond

var presets = []Workload{
	{
		Name: "unet3d", Format: "npz", Readers: 4, Epochs: 5, Threshold: 90,
		Shape:        Shape{Files: 168, SamplesPerFile: 1, SampleBytes: 146_600_628, SampleStdev: 68_341_808},
		Accelerators: []Accelerator{{"v100", 4, 1_360_400 * us}, {"a100", 7, 636_000 * us}, {"h100", 7, 323_000 * us}},
		Checkpoints:  Checkpoints{Bytes: 499_153_191, AfterEpoch: 5, EveryEpochs: 2},
	},
	{
		Name: "resnet50", Format: "tfrecord", Readers: 8, Epochs: 5, Threshold: 90,
		Shape:        Shape{Files: 1024, SamplesPerFile: 1251, SampleBytes: 114_660},
		Accelerators: []Accelerator{{"v100", 64, 195_000 * us}, {"a100", 400, 435_000 * us}, {"h100", 400, 224_000 * us}},
	},
	{
		Name: "cosmoflow", Format: "tfrecord", Readers: 4, Epochs: 5, Threshold: 70,
		Shape:        Shape{Files: 524_288, SamplesPerFile: 1, SampleBytes: 2_828_486, SampleStdev: 71_311},
		Accelerators: []Accelerator{{"v100", 1, 9360 * us}, {"a100", 1, 5510 * us}, {"h100", 1, 3500 * us}},
	},
	{
		Name: "bert", Format: "tfrecord", Readers: 1, Epochs: 1, Steps: 1000, Threshold: 90,
		Shape:        Shape{Files: 500, SamplesPerFile: 313_532, SampleBytes: 2500},
		Accelerators: []Accelerator{{"v100", 48, 968_000 * us}},
		Checkpoints:  Checkpoints{Bytes: 4_034_713_312, EverySteps: 250},
	},
	{
		// DLIO's versions disagree. Here a sample is one stored batch of 2,048 rows of
		// 160 bytes, read once a step, and there are 4,195,198,976 rows.
		Name: "dlrm", Format: "indexed", Readers: 1, Epochs: 1, Threshold: 90,
		Shape:        Shape{Files: 1, SamplesPerFile: 4_195_198_976 / 2048, SampleBytes: 2048 * 160},
		Accelerators: []Accelerator{{"v100", 1, 64_296 * us}},
	},
}

// Custom is what plain flags start from.
func Custom() Workload {
	return Workload{
		Name: "custom", Format: "files", Readers: 4, Epochs: 2, Threshold: 90,
		Shape: Shape{Files: 1024, SamplesPerFile: 1, SampleBytes: 114_660},
	}
}

// Names lists the presets.
func Names() []string {
	names := make([]string, len(presets))
	for i := range presets {
		names[i] = presets[i].Name
	}
	return names
}

// Find returns the preset of this name.
func Find(name string) (Workload, bool) {
	if at := slices.Index(Names(), name); at >= 0 {
		return presets[at], true
	}
	return Workload{}, false
}

// AcceleratorNames lists the accelerators that any preset was measured on.
func AcceleratorNames() []string { return []string{"v100", "a100", "h100"} }

// Accelerator returns the step measured on the named accelerator. Where there is none
// it returns the newest that was measured, under its own name.
func (w *Workload) Accelerator(name string) Accelerator {
	found := Accelerator{Batch: 1}
	for _, found = range w.Accelerators {
		if found.Name == name {
			break
		}
	}
	return found
}
