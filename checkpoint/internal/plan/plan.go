// Package plan turns a training job into the files of a checkpoint. It does no I/O, and
// holds a few numbers for each kind of shard, not for each shard.
package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/mlior/mlior/checkpoint/internal/model"
)

// MaxThreads limits the writers of one shard.
const MaxThreads = 256

// Spec determines every name and size in a checkpoint. Manifests store it.
type Spec struct {
	Training model.Training `json:"job"`
	Format   Format         `json:"layout"`
	Subset   int            `json:"subset"` // only the job's first ranks; 0 for all
	Scale    float64        `json:"scale"`
	// Shrunk marks a checkpoint whose Scale made every tensor smaller, instead of leaving
	// tensors out. Only version 1 of the manifest has such checkpoints.
	Shrunk bool `json:"shrunk,omitempty"`
	// Threads is how many files each rank has under DCP.
	Threads int `json:"threads"`
	// Safetensors are cut into Files files or, if that is 0, at FileLimit bytes.
	Files     int   `json:"files,omitempty"`
	FileLimit int64 `json:"file_limit,omitempty"`
}

// File is one file of a checkpoint, or one shard's part of the shared file.
type File struct {
	Name   string // below the step's folder
	Offset int64  // 0 except in the shared file
	Bytes  int64
	// Header is what the file begins with, where the format needs real content.
	Header []byte
	// Calls are the lengths in which a framework writes it; nil for a plain stream.
	Calls []int64
}

// Group is a set of shards with equal sizes.
type Group struct {
	First, Count int
	Files        int64 // of each shard
	Bytes        int64

	stage        int
	tensor, data [2]int // half-open ranges of indexes
}

// Plan is one checkpoint. A shard is what one rank of the training job writes.
type Plan struct {
	Spec
	Shards int
	Bytes  int64
	Files  int64 // without the commit marker
	Groups []Group

	divided model.Training // as the format's framework divides it
	tensors *tensorFiles
}

// New checks a spec and makes its plan. Its errors name options.
func New(spec Spec) (*Plan, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	p := &Plan{Spec: spec, divided: spec.Format.divide(spec.Training)}
	p.Shards = p.divided.Writers()
	if spec.Format == Safetensors {
		var err error
		if p.tensors, err = cutTensors(&spec); err != nil {
			return nil, err
		}
		p.Shards = len(p.tensors.files)
	}
	if spec.Subset > 0 {
		p.Shards = min(p.Shards, spec.Subset)
	}
	p.findGroups()
	for _, group := range p.Groups {
		if group.Bytes == 0 {
			return nil, fmt.Errorf("rank %d of the job holds nothing to save: lower --dp or --shards", group.First)
		}
		p.Bytes += int64(group.Count) * group.Bytes
		p.Files += int64(group.Count) * group.Files
	}
	if spec.Format == Shared {
		p.Files = 1
	}
	return p, nil
}

func (s *Spec) check() error {
	if err := s.Training.Check(); err != nil {
		return err
	}
	switch ranks := s.Training.ModelRanks() * s.Training.DP; {
	case !slices.Contains(formats, s.Format):
		return fmt.Errorf("unknown layout %q", s.Format)
	case math.IsNaN(s.Scale) || s.Scale <= 0 || s.Scale > 1:
		return fmt.Errorf("a scale of %g is out of range", s.Scale)
	case s.Threads < 1 || s.Threads > MaxThreads:
		return fmt.Errorf("%d threads are out of range", s.Threads)
	case s.Subset < 0 || s.Subset > ranks:
		return fmt.Errorf("--subset is %d, but the job has %d ranks: use 1 to %d, or raise --dp or --shards", s.Subset, ranks, ranks)
	case s.Subset > 0 && s.Format == Safetensors:
		return fmt.Errorf("--subset does not go with --layout %s, whose index lists the whole model; use --scale", s.Format)
	}
	return nil
}

func (p *Plan) findGroups() {
	add := func(group Group) {
		for _, file := range p.ownFiles(group.First) {
			group.Files++
			group.Bytes += file.Bytes
		}
		p.Groups = append(p.Groups, group)
	}
	if p.tensors != nil {
		for shard := range p.Shards {
			add(Group{First: shard, Count: 1})
		}
		return
	}
	tensor, data := p.divided.Steps()
	for d := range len(data) - 1 {
		for stage := range p.divided.PP {
			for t := range len(tensor) - 1 {
				group := Group{stage: stage, tensor: [2]int(tensor[t:]), data: [2]int(data[d:])}
				group.First = data[d]*p.divided.ModelRanks() + stage*p.divided.TP + tensor[t]
				if group.Count = p.membersBelow(&group, p.Shards); group.Count > 0 {
					add(group)
				}
			}
		}
	}
}

// membersBelow counts the group's shards with a number below limit.
func (p *Plan) membersBelow(group *Group, limit int) int {
	inside := func(span [2]int, below int) int { return min(max(below, span[0]), span[1]) - span[0] }
	copies, rest := limit/p.divided.ModelRanks(), limit%p.divided.ModelRanks()
	count := inside(group.data, copies) * (group.tensor[1] - group.tensor[0])
	if group.data[0] <= copies && copies < group.data[1] {
		count += inside(group.tensor, rest-group.stage*p.divided.TP)
	}
	return count
}

// ShardFiles returns a shard's files in the order that it writes them.
func (p *Plan) ShardFiles(shard int) []File {
	files := p.ownFiles(shard)
	if p.Shrunk { // its tiny calls would measure latency alone
		for i := range files {
			files[i].Calls = nil
		}
	}
	if p.Format == Shared {
		for i := range p.Groups {
			files[0].Offset += int64(p.membersBelow(&p.Groups[i], shard)) * p.Groups[i].Bytes
		}
	}
	return files
}

// ShardBytes returns the sizes of the smallest and the largest shard.
func (p *Plan) ShardBytes() (least, most int64) {
	least = math.MaxInt64
	for _, group := range p.Groups {
		least, most = min(least, group.Bytes), max(most, group.Bytes)
	}
	return least, most
}

// Sources returns the saved shards, from first up to end, that one of so many readers
// needs. A resharding load reads every shard that overlaps its own slice, whole.
func (p *Plan) Sources(reader, readers int) (first, end int) {
	return reader * p.Shards / readers, ((reader+1)*p.Shards + readers - 1) / readers
}

// Writers is how many ranks of the whole job write, in a format that has parallel degrees.
func (s *Spec) Writers() int {
	training := s.Format.divide(s.Training)
	return training.Writers()
}

// FullBytes is the size of the checkpoint without its scale. Headers and framing are
// not in proportion, so a division would not give it.
func (p *Plan) FullBytes() (int64, error) {
	spec := p.Spec
	spec.Scale, spec.Shrunk = 1, false
	full, err := New(spec)
	if err != nil {
		return 0, err
	}
	return full.Bytes, nil
}
