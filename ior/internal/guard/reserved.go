package guard

import (
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/ior/internal/option"
)

const perOpRole = "savePerOpDataCSV"

var perOpSuffix = regexp.MustCompile(`^-\d+-\d{5,}\.csv$`)

// reserved is a file that the run reads or writes beside its test files.
type reserved struct {
	role, name string
	place      place
}

// New refuses a run that would use one file for two things. The result file may be "", and log nil.
func New(suite *option.Suite, resultFile string, watch Watch, log io.Writer) (*Guard, error) {
	g := &Guard{
		watch: watch, log: log, takeLock: lock.Take, disposable: map[string]bool{}, answers: map[question]answer{},
		locks: map[string]*lock.Lock{}, killedSince: map[string]time.Time{},
	}
	wanted := [][2]string{{"the script -f", suite.Script}, {"--result", resultFile}, {"summaryFile", suite.SummaryFile}}
	for i := range suite.Tests {
		test := &suite.Tests[i]
		if test.Write && (test.Data != payload.Unique || test.Prefill > 0) { // which cannot prove itself
			g.takeLock = lock.TakeToWrite
		}
		wanted = append(wanted, [][2]string{
			{"hintsFileName", test.Modules.MPIIO.HintsFile}, {"hintsFileName", test.Modules.HDF5.HintsFile},
			{"stoneWallingStatusFile", test.StatusFile}, {"saveRankPerformanceDetailsCSV", test.RankFile}, {perOpRole, test.PerOpFile},
		}...)
	}
	seen := map[[2]string]bool{}
	for _, use := range wanted {
		if use[1] == "" || seen[use] {
			continue
		}
		seen[use] = true
		if err := g.reserve(reserved{use[0], use[1], locate(use[1])}); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *Guard) reserve(file reserved) error {
	if file.role == perOpRole {
		file.place = place{path: strings.TrimSuffix(canonical(file.name+"-"), "-"), err: fs.ErrNotExist, isPrefix: true}
	} else if file.place.err == nil && !file.place.info.Mode.IsRegular() {
		return nil // such as /dev/stdout or /dev/null
	}
	for _, other := range g.reserved {
		if other.role != file.role && (other.covers(file.place) || file.covers(other.place)) {
			return exit.Usagef("%s %s and %s %s are the same file: give each its own", other.role, other.name, file.role, file.name)
		}
	}
	g.reserved = append(g.reserved, file)
	return nil
}

func (r reserved) covers(other place) bool {
	if r.role == perOpRole {
		suffix, found := strings.CutPrefix(other.path, r.place.path)
		return found && perOpSuffix.MatchString(suffix)
	}
	return r.place.same(other) && !other.isPrefix
}

func (g *Guard) checkUnreserved(name string, place place) error {
	for _, file := range g.reserved {
		if file.covers(place) {
			return exit.Usagef("%s %s is also the test file %s: change one of them", file.role, file.name, name)
		}
	}
	return nil
}
