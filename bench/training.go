package main

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/base/units"
)

const (
	sampleBytes  = 110 * units.KiB
	batchSamples = 32
	readers      = 2
)

//go:embed torch_loader.py
var torchLoader string

func (b *bench) trainingCases() []benchCase {
	files := b.scaled(8192)
	onFiles := func(name, about string, needs []peer, run func() ([]row, error)) benchCase {
		return benchCase{name: name, about: about, needs: needs, space: files * sampleBytes, run: func() ([]row, error) {
			if _, _, err := b.measure(0, fmt.Sprintf("dataset --dir data --format files --files %d --sample-size %d", files, sampleBytes)); err != nil {
				return nil, err
			}
			return run()
		}}
	}
	return []benchCase{
		onFiles("train-torch", "reading cached 110 KiB files, unchecked, against a PyTorch DataLoader", []peer{needsTorch}, func() ([]row, error) {
			theirs := b.pythonTurn("samples", torchLoader, readers, batchSamples, sampleBytes, repetitions)
			return b.compare(b.trainTurn("--verify=false"), theirs, target{"samples", perSecond, 8, 0})
		}),
		onFiles("train-utilisation", "a 3.5 ms step on two ranks, with storage that keeps up", nil, func() ([]row, error) {
			best, err := b.trainTurn("--compute-time 3.5ms --np 2 --batch 8")()
			if err != nil {
				return nil, err
			}
			return []row{target{"utilisation", percent, 97, 0}.alone(best["utilisation"])}, nil
		}),
		{name: "train-rss", about: "memory with 1 and 10 million samples", space: b.scaled(units.GiB), run: b.trainingMemory},
	}
}

func (b *bench) trainTurn(args string) turn {
	return func() (figures, error) {
		phases, _, err := b.measure(0, fmt.Sprintf("train --dir data --evict-when never --batch %d --readers %d --epochs %d %s", batchSamples, readers, repetitions, args))
		best := figures{}
		for _, phase := range phases {
			best.keep("samples", phase.Epoch.SamplesPerSecond)
			if phase.AUPercent != nil {
				best.keep("utilisation", *phase.AUPercent)
			}
		}
		return best, err
	}
}

func (b *bench) trainingMemory() (rows []row, _ error) {
	for _, millions := range []int64{1, 10} {
		_, _, makeErr := b.measure(0, fmt.Sprintf("dataset --dir data --force --format indexed --sample-size 64 --samples %d", b.scaled(millions*1e6)))
		_, done, err := b.measure(0, "train --dir data --evict-when never --batch 1024 --epochs 1")
		if err := errors.Join(makeErr, err); err != nil {
			return nil, err
		}
		rows = append(rows, target{fmt.Sprintf("RSS at %dM", millions), mebibytes, 0, 0}.alone(float64(done.peakBytes)))
	}
	return rows, nil
}
