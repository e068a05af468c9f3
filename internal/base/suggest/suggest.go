// Package suggest finds the name that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxNameLength keeps a huge typo from costing quadratic time.
const maxNameLength = 200

// Nearest returns the known name most like typed, ignoring letter case, or "" if none is close.
func Nearest(typed string, known []string) string {
	if len(typed) > maxNameLength {
		return ""
	}
	typed = strings.ToLower(typed)
	best, bestDistance := "", max(2, len(typed)/3)+1
	containing := ""
	for _, name := range known {
		lower := strings.ToLower(name)
		if distance := levenshtein.ComputeDistance(typed, lower); distance < bestDistance && distance < len(lower) {
			best, bestDistance = name, distance
		}
		if len(typed) >= 4 && strings.Contains(lower, typed) && (containing == "" || len(name) < len(containing)) {
			containing = name
		}
	}
	if best == "" {
		return containing
	}
	return best
}

// Hint is Nearest as the end of a message: "; did you mean X?", or "".
func Hint(typed string, known []string) string {
	if name := Nearest(typed, known); name != "" {
		return "; did you mean " + name + "?"
	}
	return ""
}
