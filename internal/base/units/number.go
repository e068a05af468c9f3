package units

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// cutNumber splits off a leading "12", "1.5", "1." or ".5". Every rank parses sizes as it
// starts, and compiling a regular expression would take longer than all of that.
func cutNumber(text string) (number, rest string) {
	rest = skipDigits(strings.TrimPrefix(skipDigits(text), "."))
	if number = text[:len(text)-len(rest)]; number == "." {
		return "", text
	}
	return number, rest
}

func skipDigits(text string) string { return strings.TrimLeft(text, "0123456789") }

// Plural counts things: "1 rank", "1,000 ranks".
func Plural[N int | int64](count N, thing string) string {
	if count != 1 {
		thing += "s"
	}
	return humanize.Comma(int64(count)) + " " + thing
}

// Percent prints a share in whole percent, and never rounds something to nothing.
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
