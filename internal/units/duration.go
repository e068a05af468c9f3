package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var durationPattern = regexp.MustCompile(`^(\d+\.?\d*(?:e-?\d+)?|\.\d+)\s*([a-zµ]*)$`)

var durationUnits = map[string]time.Duration{
	"": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
}

// ParseDuration reads "90", "3.5ms", "10 min", "1h30m" or "2d". A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(clean, "-") {
		return 0, errors.New("a duration cannot be negative")
	}
	if match := durationPattern.FindStringSubmatch(clean); match != nil {
		if unit, known := durationUnits[match[2]]; known {
			count, err := strconv.ParseFloat(match[1], 64)
			nanoseconds := math.Round(count * float64(unit))
			if err != nil || nanoseconds >= math.MaxInt64 {
				return 0, errors.New("too long: a duration must be below 292 years")
			}
			return time.Duration(nanoseconds), nil
		}
	}
	duration, err := time.ParseDuration(strings.ReplaceAll(clean, " ", ""))
	if err != nil {
		return 0, errors.New("not a duration: write a number and ms, s, m, h or d, such as 30s or 1.5h")
	}
	return duration, nil
}

// Seconds prints a time to about three digits: "820 ns", "12.5 ms", "41.3 s", "12.4 min".
func Seconds(seconds float64) string {
	value, unit := seconds, "s"
	switch {
	case seconds == 0:
		return "0 s"
	case seconds < 1e-6:
		value, unit = seconds*1e9, "ns"
	case seconds < 1e-3:
		value, unit = seconds*1e6, "µs"
	case seconds < 1:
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
