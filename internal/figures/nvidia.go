package figures

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// tier is one column of NVIDIA's storage guidance for the DGX H100 SuperPOD.
type tier struct {
	name        string
	read, write [len(scopes)]float64 // GB/s
}

// scope is a part of a SuperPOD. A real one gives up one node's place to its fabric managers.
type scope struct {
	name        string
	least, most int // hosts
}

var scopes = [...]scope{{"one node", 1, 1}, {"one scalable unit (32 nodes)", 31, 32}, {"four scalable units (128 nodes)", 127, 128}}

var nvidiaTiers = []tier{
	{"nvidia-good", [...]float64{4, 15, 60}, [...]float64{2, 7, 30}},
	{"nvidia-better", [...]float64{8, 40, 160}, [...]float64{4, 20, 80}},
	{"nvidia-best", [...]float64{40, 125, 500}, [...]float64{20, 62, 250}},
}

var tierNames = []string{"nvidia", "nvidia-good", "nvidia-better", "nvidia-best"}

func tiersNamed(name string) []tier {
	switch at := slices.Index(tierNames, name); at {
	case -1:
		return nil
	case 0:
		return nvidiaTiers
	default:
		return nvidiaTiers[at-1 : at]
	}
}

// judgeTiers checks one node, and each larger scope that the job had the hosts for.
func judgeTiers(tiers []tier, points []*Point) []result.Check {
	maxHosts := 1
	for _, point := range points {
		maxHosts = max(maxHosts, point.Run().Hosts)
	}
	var checks []result.Check
	for _, tier := range tiers {
		for i, scope := range scopes {
			if scope.least > maxHosts {
				break
			}
			for _, check := range []result.Check{
				judgeScope(result.Read, tier.read[i], scope, points),
				judgeScope(result.Write, tier.write[i], scope, points),
			} {
				check.Set, check.Name = tier.name, check.Name+", "+scope.name
				checks = append(checks, check)
			}
		}
	}
	return checks
}

// judgeScope lets fewer hosts pass a scope, but only its full count fail it.
func judgeScope(phase result.PhaseName, gigabytes float64, scope scope, points []*Point) result.Check {
	within := lists.Where(points, func(p *Point) bool { return p.Run().Hosts <= scope.most })
	check := Requirement{
		Text: string(phase), relation: ">=", limit: gigabytes * 1e9, decimal: true,
		figure: Figure{Phase: phase, Metric: Bandwidth, Words: string(phase)},
	}.check(within)
	if check.Outcome != result.Pass && !slices.ContainsFunc(within, func(p *Point) bool { return p.Run().Hosts >= scope.least }) {
		check.Outcome, check.Detail = result.NotShown, "no point ran on exactly "+units.Plural(scope.most, "host")
		if scope.least < scope.most {
			check.Detail = fmt.Sprintf("no point ran on %d or %d hosts", scope.least, scope.most)
		}
	}
	return check
}
