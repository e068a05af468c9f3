package units

import "strings"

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
