package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
)

// reachFolder waits for a command's --dir to answer. Its checks begin before there are ranks
// or a stall watch, and would hang on a dead mount without a word.
func (a *app) reachFolder(flags *pflag.FlagSet) error {
	dir := flags.Lookup("dir")
	if dir == nil {
		return nil
	}
	if dir.Changed && dir.Value.String() == "" { // This usually comes from an unset shell variable.
		return exit.Usagef("--dir is empty: name a folder on the storage under test")
	}
	var limit time.Duration
	var expired <-chan time.Time
	if flag := flags.Lookup("stall-limit"); flag != nil {
		if given, _ := flag.Value.(*units.Duration); given != nil && *given > 0 {
			limit = time.Duration(*given)
			expired = time.After(limit)
		}
	}
	answered := make(chan struct{})
	go func() { // The command reports a bad folder in its own terms.
		defer close(answered)
		_, _ = os.Stat(dir.Value.String())
		if a.first() {
			_, _ = host.FileSystem(dir.Value.String()) // No cache answers this, but it may cost a call to every server.
		}
	}()
	for notice := time.After(engine.DefaultStallNotice); ; {
		select {
		case <-answered:
			return nil
		case <-notice:
			name, _ := os.Hostname()
			a.say(fmt.Sprintf("rank %d on %s: inspect %s has hung for %v", a.launch.Rank, name, dir.Value, engine.DefaultStallNotice))
		case <-expired:
			return fmt.Errorf("inspect %s has hung for %v (--stall-limit)", dir.Value, limit)
		}
	}
}
