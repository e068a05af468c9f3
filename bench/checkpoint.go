package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/units"
)

const writers = 2

//go:embed torch_save.py
var torchSave string

func (b *bench) checkpointCases() []benchCase {
	inMemory, onDisk, large := b.scaled(512*units.MiB), b.scaled(units.GiB), b.scaled(20*units.GiB)
	streamed := func(name, about string, size int64, args string) benchCase {
		return b.peakCase(name, about, 0, fmt.Sprintf("checkpoint --shards 8 --size %d %s", size, args), 512)
	}
	diskMemory := streamed("checkpoint-rss-disk", "20 GiB in 8 shards, on disk", large, "")
	diskMemory.onDisk, diskMemory.space = true, large
	return []benchCase{
		{name: "checkpoint-tmpfs", about: "saving unique data against IOR writing its constant buffer", needs: []peer{needsIOR}, space: inMemory,
			run: func() ([]row, error) {
				return b.compare(bestOf(b.checkpointTurn(writers, inMemory, "--loads 0")), bestOf(b.iorCheckpointTurn(inMemory, false)), rate("save", 0.9))
			}},
		{name: "checkpoint-disk", about: "a flushed save and an evicted load against IOR's", needs: []peer{needsIOR}, onDisk: true, space: onDisk,
			run: func() ([]row, error) {
				return b.compare(bestOf(b.checkpointTurn(writers, onDisk, "")), bestOf(b.iorCheckpointTurn(onDisk, true)), rate("save", 0.95), rate("load", 0.95))
			}},
		{name: "checkpoint-torch", about: "saving on tmpfs against torch.save and fsync", needs: []peer{needsTorch}, space: 2 * inMemory,
			run: func() ([]row, error) {
				theirs := b.pythonTurn("save", torchSave, writers, inMemory, repetitions)
				return b.compare(bestOf(b.checkpointTurn(0, inMemory, "--loads 0")), theirs, rate("save", 1.3))
			}},
		streamed("checkpoint-rss-172g", "172 GiB in 8 shards, on DUMMY", b.scaled(172*units.GiB), "--api dummy"),
		streamed("checkpoint-rss-1720g", "ten times that", b.scaled(1720*units.GiB), "--api dummy"),
		diskMemory,
	}
}

func (b *bench) checkpointTurn(ranks int, size int64, args string) turn {
	return func() (figures, error) {
		phases, _, err := b.measure(ranks, fmt.Sprintf("checkpoint --shards %d --size %d %s", writers, size, args))
		rates := figures{}
		for _, phase := range phases {
			rates.keep(string(phase.Name), float64(phase.Bytes)/phase.Seconds)
		}
		return rates, err
	}
}

// iorCheckpointTurn has IOR write and flush the same files. IOR cannot evict them, so
// that is done here before it reads.
func (b *bench) iorCheckpointTurn(size int64, load bool) turn {
	args := fmt.Sprintf("-F -t 1m -b %d -o shard", size/writers)
	return func() (figures, error) {
		if !load {
			saved, err := b.iorTurn(&b.ior, writers, 1, args+" -w -e")()
			return figures{"save": saved["write"]}, err
		}
		saved, err := b.iorTurn(&b.ior, writers, 1, args+" -w -e -k")()
		for rank := 0; rank < writers && err == nil; rank++ {
			err = evict(filepath.Join(b.dir, fmt.Sprintf("shard.%08d", rank)))
		}
		if err != nil {
			return nil, err
		}
		loaded, err := b.iorTurn(&b.ior, writers, 1, args+" -r")()
		return figures{"save": saved["write"], "load": loaded["read"]}, err
	}
}

func evict(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}

// pythonTurn runs a script that prints its best rate.
func (b *bench) pythonTurn(figure, script string, args ...int64) turn {
	return func() (figures, error) {
		words := []string{b.python, "-c", script}
		for _, arg := range args {
			words = append(words, strconv.FormatInt(arg, 10))
		}
		done, err := b.execute(words...)
		if err != nil {
			return nil, err
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(done.stdout), 64)
		return figures{figure: value}, err
	}
}
