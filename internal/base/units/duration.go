package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	errNotDuration = errors.New("not a duration: write a number and ms, s, m, h or d, such as 30s or 1.5h")
	errTooLong     = errors.New("too long: a duration must be below 292 years")
)

// ParseDuration reads "90", "3.5ms", "10 min", "1h30m" or "2d". A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(clean, "-") {
		return 0, errors.New("a duration cannot be negative")
	}
	var total time.Duration
	for rest, first := strings.TrimPrefix(clean, "+"), true; first || rest != ""; first = false {
		var number, name string
		number, name, rest = cutTerm(rest)
		if name == "" && first && rest == "" {
			name = "s"
		}
		unit := durationUnit(name)
		if number == "" || unit == 0 {
			return 0, errNotDuration
		}
		count, err := strconv.ParseFloat(number, 64)
		nanoseconds := math.Round(count * float64(unit))
		if err != nil || nanoseconds >= math.MaxInt64 || time.Duration(nanoseconds) > math.MaxInt64-total {
			return 0, errTooLong
		}
		total += time.Duration(nanoseconds)
	}
	return total, nil
}

// cutTerm splits off a leading number, which may have an exponent, and the letters after it.
func cutTerm(text string) (number, unit, rest string) {
	if number, rest = cutNumber(text); number == "" {
		return "", "", text
	}
	if exponent, found := strings.CutPrefix(rest, "e"); found {
		if exponent = strings.TrimPrefix(exponent, "-"); skipDigits(exponent) != exponent {
			rest = skipDigits(exponent)
		}
	}
	number, text = text[:len(text)-len(rest)], strings.TrimSpace(rest)
	rest = strings.TrimLeftFunc(text, unicode.IsLetter)
	return number, text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

// durationUnit returns 0 for an unknown name.
func durationUnit(name string) time.Duration {
	switch name {
	case "ns":
		return time.Nanosecond
	case "us", "\u00b5s", "\u03bcs": // These are the micro sign and the letter mu.
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// Seconds prints a time to about three digits: "820 ns", "12.5 ms", "41.3 s", "12.4 min".
func Seconds(seconds float64) string {
	value, unit := seconds, "s"
	switch {
	case seconds == 0:
		return "0 s"
	case seconds < 999.5e-9: // Any more would round to 1000.
		value, unit = seconds*1e9, "ns"
	case seconds < 999.5e-6:
		value, unit = seconds*1e6, "µs"
	case seconds < 999.5e-3:
		value, unit = seconds*1e3, "ms"
	case seconds >= 3*3600:
		value, unit = seconds/3600, "h"
	case seconds >= 600:
		value, unit = seconds/60, "min"
	}
	decimals := 0
	if value < 9.995 {
		decimals = 2
	} else if value < 99.95 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, unit)
}

// Duration is a flag that holds a length of time.
type Duration time.Duration

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	duration, err := ParseDuration(text)
	if err == nil {
		*d = Duration(duration)
	}
	return err
}

func (d Duration) String() string { return time.Duration(d).String() }

// Type implements pflag.Value.
func (Duration) Type() string { return "duration" }
