package units

import "github.com/dustin/go-humanize"

// Plural counts things: "1 rank", "1,000 ranks".
func Plural[N int | int64](count N, thing string) string {
	if count != 1 {
		thing += "s"
	}
	return humanize.Comma(int64(count)) + " " + thing
}
