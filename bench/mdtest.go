package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
)

// bestFileRate matches the Max column of a row of mdtest's summary.
var bestFileRate = regexp.MustCompile(`(?m)^ +File (\w+) +([\d.]+)`)

// mdtestTurn runs mdtest, or mlior in its place, on one rank.
func (b *bench) mdtestTurn(program *string, args string) turn {
	return func() (figures, error) {
		line := fmt.Sprintf("%s -i %d", args, repetitions)
		if *program == b.mlior {
			line = "mdtest --classic " + line
		}
		done, err := b.execute(b.launch(1, *program, line)...)
		best := figures{}
		for _, row := range bestFileRate.FindAllStringSubmatch(done.stdout, -1) {
			best[row[1]], _ = strconv.ParseFloat(row[2], 64) // compare refuses a rate of 0.
		}
		return best, err
	}
}

// mdtestCases give both tools the same command line and launcher, on tmpfs.
func (b *bench) mdtestCases() []benchCase {
	files := b.scaled(32 * 1024)
	var targets []target
	for _, row := range []string{"creation", "stat", "read", "removal"} {
		targets = append(targets, target{row, perSecond, 0.97, 0})
	}
	same := func(name, about, args string) benchCase {
		args = fmt.Sprintf("-F -n %d %s", files, args)
		return benchCase{name: name, about: about, needs: []peer{needsMdtest}, space: files * 8 * units.KiB, run: func() ([]row, error) {
			return b.compare(b.mdtestTurn(&b.mlior, args), b.mdtestTurn(&b.mdtest, args), targets...)
		}}
	}
	billion := "mdtest -a DUMMY -F -C -T -n 1g -W 1"
	return []benchCase{
		same("mdtest-empty", "create, stat, read and remove empty files", ""),
		same("mdtest-3901", "the same with 3,901 bytes in each", "-w 3901 -e 3901"),
		b.peakCase("mdtest-memory", "one rank of a billion files, shuffled, for 1 s", 2, billion+" -R", 64),
	}
}
