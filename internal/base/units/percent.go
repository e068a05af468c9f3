package units

import "fmt"

// Percent prints a share in whole percent, and never rounds something to nothing.
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
