package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
)

const queueDepth = 32

// fioCases read the same file directly, each byte once, through the same kernel interface.
func (b *bench) fioCases() (cases []benchCase) {
	for _, engine := range []struct{ api, fio string }{{"URING", "io_uring"}, {"AIO", "libaio"}} {
		for _, access := range []struct {
			name, order, fio string
			transfer, size   int64
		}{
			{"4k-random", "-z", "randread", 4 * units.KiB, b.scaled(256 * units.MiB)},
			{"1m-sequential", "", "read", units.MiB, b.scaled(units.GiB)},
		} {
			ours := b.iorTurn(&b.mlior, 0, 1, fmt.Sprintf("-a %s --iodepth %d --posix.odirect -r -k -o data -t %d -b %d %s",
				engine.api, queueDepth, access.transfer, access.size, access.order))
			theirs := b.fioTurn(fmt.Sprintf("--ioengine=%s --iodepth=%d --direct=1 --readonly --filename=data --bs=%d --size=%d --rw=%s",
				engine.fio, queueDepth, access.transfer, access.size, access.fio))
			cases = append(cases, benchCase{
				name: strings.ToLower(engine.api) + "-" + access.name, about: "direct reads at depth 32 against fio's " + engine.fio,
				needs: []peer{needsFio}, onDisk: true, space: access.size,
				run: func() ([]row, error) {
					if _, _, err := b.measure(0, fmt.Sprintf("-w -k -e --posix.odirect -l unique -o data -t 1m -b %d", access.size)); err != nil {
						return nil, err
					}
					return b.compare(bestOf(ours), bestOf(theirs), rate("read", 0.97))
				},
			})
		}
	}
	return cases
}

func (b *bench) fioTurn(args string) turn {
	return func() (figures, error) {
		done, err := b.execute(b.launch(0, "fio", "--name=bench --output-format=json "+args)...)
		if err != nil {
			return nil, err
		}
		var report struct {
			Jobs [1]struct {
				Read struct {
					BytesPerSecond float64 `json:"bw_bytes"`
				}
			}
		}
		err = json.Unmarshal([]byte(done.stdout), &report)
		return figures{"read": report.Jobs[0].Read.BytesPerSecond}, err
	}
}
