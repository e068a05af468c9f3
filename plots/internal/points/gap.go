package points

import (
	"slices"

	"github.com/mlior/mlior/result"
)

// Gap is the phases of one kind at one point whose rate was withheld. It holds none of
// their bytes or seconds, so no figure can come of them.
type Gap struct {
	Kind   Kind
	Phases int
	Causes []result.Warning // the first of each code
}

func (p *Point) withhold(phase *result.Phase) {
	gap := p.Gap(kindOf(phase))
	if gap == nil {
		gap = &Gap{Kind: kindOf(phase)}
		p.Gaps = append(p.Gaps, gap)
	}
	gap.Phases++
	for _, cause := range phase.WhyWithheld() {
		if !slices.Contains(gap.Codes(), cause.Code) {
			gap.Causes = append(gap.Causes, cause)
		}
	}
}

// Gap returns the withheld phases of one kind, or nil.
func (p *Point) Gap(kind Kind) *Gap {
	if at := slices.IndexFunc(p.Gaps, func(gap *Gap) bool { return gap.Kind == kind }); at >= 0 {
		return p.Gaps[at]
	}
	return nil
}

// Codes lists the warnings that cost the phases their rate.
func (g *Gap) Codes() []result.WarningCode {
	return Map(g.Causes, func(cause result.Warning) result.WarningCode { return cause.Code })
}
