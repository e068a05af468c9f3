package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

const recordBytes = 47008 // This is the size in IO500's hard case.

// iorTurn runs IOR, or mlior in its place, and reads the best rates from IOR's CSV.
func (b *bench) iorTurn(program *string, ranks, times int, args string) turn {
	return func() (figures, error) {
		done, err := b.execute(b.launch(ranks, *program, fmt.Sprintf("%s -i %d -O summaryFormat=CSV", b.asIOR(*program, args), times))...)
		return bestRates(done.stdout), err
	}
}

// asIOR makes mlior do the same work as IOR.
func (b *bench) asIOR(program, args string) string {
	if program == b.mlior {
		return "--classic " + args
	}
	return args
}

func bestRates(csv string) figures {
	best := figures{}
	for line := range strings.Lines(csv) {
		if fields := strings.Split(line, ","); len(fields) > 1 && (fields[0] == "write" || fields[0] == "read") {
			value, _ := strconv.ParseFloat(fields[1], 64) // compare refuses a rate of 0.
			best.keep(fields[0], value*mebibytesPerSecond.size)
		}
	}
	return best
}

// iorCases give both tools the same command line and launcher, on tmpfs.
func (b *bench) iorCases() []benchCase {
	size := b.scaled(512 * units.MiB)
	large, small := fmt.Sprintf("-F -t 1m -b %d", size), fmt.Sprintf("-F -t 4k -b %d", size/2)
	records := fmt.Sprintf("-t %d -b %d -s %d", recordBytes, recordBytes, size/2/recordBytes)
	dummy := fmt.Sprintf("-a DUMMY -w -F -t 1m -b %d -l ", 4*size)
	ours := func(ranks int, args string) turn { return b.iorTurn(&b.mlior, ranks, repetitions, args) }
	theirs := func(ranks int, args string) turn { return b.iorTurn(&b.ior, ranks, repetitions, args) }
	both := func(least float64) []target { return []target{rate("write", least), rate("read", least)} }
	even := []target{{"write", mebibytesPerSecond, 0.95, 1.05}, {"read", mebibytesPerSecond, 0.95, 1.05}}
	pair := func(name, about string, need peer, first, second turn, targets ...target) benchCase {
		return benchCase{name: name, about: about, needs: []peer{need}, space: size,
			run: func() ([]row, error) { return b.compare(first, second, targets...) }}
	}
	same := func(name, about string, ranks int, args string, targets ...target) benchCase {
		return pair(name, about, needsIOR, ours(ranks, args), theirs(ranks, args), targets...)
	}
	return []benchCase{
		pair("self-check", "mlior against itself: if this is not 1, the machine is too noisy", needsMPI, ours(1, large), ours(1, large), even...),
		same("posix-1m", "POSIX, 1 MiB", 1, large, both(0.97)...),
		same("posix-4k", "POSIX, 4 KiB", 1, small, both(1.2)...),
		same("verified-read", "-R with the default pattern, 1 MiB", 1, large+" -w -R", rate("read", 1.35)),
		same("mpiio-1m", "MPI-IO, 1 MiB, one file on two ranks", 2, fmt.Sprintf("-a MPIIO -t 1m -b %d", size/2), both(0.97)...),
		same("records-posix", "47,008-byte records, one file on two ranks", 2, records, both(0.97)...),
		same("records-mpiio", "the same through MPI-IO", 2, "-a MPIIO "+records, both(0.97)...),
		pair("unique-make", "making -l unique against IOR's -l random, on DUMMY", needsIOR, ours(1, dummy+"unique"), theirs(1, dummy+"random"), rate("write", 5)),
		pair("unique-verify", "checking the same, without the time of the reads", needsIOR, b.ourCheck(large), b.theirCheck(large), rate("check", 4)),
		pair("libc-path", "4 KiB through libc against mlior's own system calls", needsMPI, ours(1, small+" --posix.libc"), ours(1, small), both(0)...),
		{name: "start-to-finish", about: "wall time of -w -r -t 1m on 64 ranks", needs: []peer{needsIOR}, space: 64 * units.MiB, run: func() ([]row, error) {
			return b.compare(b.wallTurn(b.mlior), b.wallTurn(b.ior), target{"wall time", seconds, 0, 1.1})
		}},
	}
}

// ourCheck takes the time of checking from the result, since it is too short to find by difference.
func (b *bench) ourCheck(args string) turn {
	return func() (figures, error) {
		phases, _, err := b.measure(1, fmt.Sprintf("--classic %s -w -R -l unique -i %d", args, repetitions))
		best := figures{}
		for _, phase := range phases {
			if phase.Name == result.Read && phase.Verified {
				best.keep("check", float64(phase.Bytes)/phase.TimeSplit.DataSeconds)
			}
		}
		return best, err
	}
}

// theirCheck is the difference between IOR's checked and unchecked reads.
func (b *bench) theirCheck(args string) turn {
	return func() (figures, error) {
		plain, err := b.iorTurn(&b.ior, 1, repetitions, args+" -l random -G 1 -w -r")()
		if err != nil {
			return nil, err
		}
		checked, err := b.iorTurn(&b.ior, 1, repetitions, args+" -l random -G 1 -w -R")()
		return figures{"check": 1 / (1/checked["read"] - 1/plain["read"])}, err
	}
}

// wallTurn runs once: it takes seconds, and starting up is what it measures.
func (b *bench) wallTurn(program string) turn {
	return func() (figures, error) {
		done, err := b.execute(b.launch(int(b.scaled(64)), program, b.asIOR(program, "-w -r -t 1m"))...)
		return figures{"wall time": done.seconds}, err
	}
}

// peakCase bounds the memory of one command.
func (b *bench) peakCase(name, about string, ranks int, args string, limitMiB float64) benchCase {
	c := benchCase{name: name, about: about, run: func() ([]row, error) {
		_, done, err := b.measure(ranks, args)
		if err != nil {
			return nil, err
		}
		return []row{target{"peak RSS", mebibytes, 0, limitMiB}.alone(float64(done.peakBytes))}, nil
	}}
	if ranks > 0 {
		c.needs = []peer{needsMPI}
	}
	return c
}

// toolCases measure mlior alone, on DUMMY.
func (b *bench) toolCases() []benchCase {
	return []benchCase{
		{name: "loop", about: "the timed loop alone: 4 KiB, latency recorded", run: b.loop},
		b.peakCase("rank-memory", "one rank of a petabyte in random order, for 2 s", 2, "-a DUMMY -w -z -t 4k -b 1t -s 512 -D 2", 64),
		{name: "many-ranks", about: "4,096 ranks in one process", run: func() ([]row, error) {
			_, done, err := b.measure(0, fmt.Sprintf("-a DUMMY -w -r --np %d", b.scaled(4096)))
			if err != nil {
				return nil, err
			}
			return []row{target{"wall time", seconds, 0, 10}.alone(done.seconds), target{"peak RSS", mebibytes, 0, 1024}.alone(float64(done.peakBytes))}, nil
		}},
	}
}

func (b *bench) loop() ([]row, error) {
	times := target{"one call", nanoseconds, 0, 100}.alone()
	for range 2 * b.rounds {
		best, err := b.iorTurn(&b.mlior, 0, repetitions, fmt.Sprintf("-a DUMMY -w -t 4k -b %d", b.scaled(16*units.GiB)))()
		if err != nil {
			return nil, err
		}
		times.ours = append(times.ours, float64(4*units.KiB)/best["write"])
	}
	return []row{times}, nil
}
