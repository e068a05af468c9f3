package grammar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
)

// The kinds of value, as pflag's Type gives them.
const (
	KindSwitch   = "bool"
	KindInteger  = "int"
	KindSize     = "size"
	KindText     = "string"
	kindCounter  = "count"
	kindDuration = "duration"
)

// field is a setting of any type with its way of being read and printed.
type field[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (f field[T]) Set(text string) error {
	value, err := f.parse(text)
	if err == nil {
		*f.target = value
	}
	return err
}

func (f field[T]) String() string { return f.format(*f.target) }
func (f field[T]) Type() string   { return f.kind }

// Field binds a setting of a type that this package does not know.
func Field[T any](target *T, kind string, parse func(string) (T, error), format func(T) string) pflag.Value {
	return field[T]{target, kind, parse, format}
}

// ParseSwitch reads the ways of writing on and off.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return false, errors.New("a switch takes 1 or 0")
	}
	return number != 0, nil // as in IOR, whose users set some switches to a count
}

// Switch binds a setting that is on or off.
func Switch(target *bool) pflag.Value {
	return Field(target, KindSwitch, ParseSwitch, strconv.FormatBool)
}

type counter struct {
	field[int]
	most int
}

// Levels binds a switch that each use on the command line raises.
func Levels(target *int, most int) pflag.Value {
	parse := func(text string) (int, error) {
		if level, err := parseInteger(text, 0, math.MaxInt32); err == nil {
			return min(level, most), nil // IOR takes any higher number as the highest level
		}
		if on, err := ParseSwitch(text); err == nil && !strings.Contains(text, "-") {
			return Digit(on), nil
		}
		return 0, fmt.Errorf("give a whole number from 0 to %d", most)
	}
	return counter{field[int]{target, kindCounter, parse, strconv.Itoa}, most}
}

func (c counter) raised() string { return strconv.Itoa(min(*c.target+1, c.most)) }

// Digit is a switch as IOR prints it.
func Digit(on bool) int {
	if on {
		return 1
	}
	return 0
}

func parseInteger[T int | int64](text string, least, most T) (T, error) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if whole, zeros, found := strings.Cut(digits, "."); found && strings.Trim(zeros, "0") == "" {
		digits = whole
	}
	value, err := units.ParseBinarySize(strings.TrimPrefix(digits, "+"))
	if negative {
		value = -value
	}
	if err != nil || value < int64(least) || value > int64(most) {
		return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
	}
	return T(value), nil
}

// Integer binds a number within bounds. It takes a sign and IOR's binary suffixes.
func Integer[T int | int64](target *T, least, most T) pflag.Value {
	return Field(target, KindInteger,
		func(text string) (T, error) { return parseInteger(text, least, most) },
		func(value T) string { return strconv.FormatInt(int64(value), 10) })
}

// Int32 binds any number that a C int holds.
func Int32(target *int) pflag.Value { return Integer(target, math.MinInt32, math.MaxInt32) }

// Signature binds the seed of the data. It also takes the unsigned form in which IOR prints a negative one.
func Signature(target *int32) pflag.Value {
	return Field(target, KindInteger,
		func(text string) (int32, error) {
			value, err := parseInteger[int64](text, math.MinInt32, math.MaxUint32)
			return int32(value), err
		},
		func(value int32) string { return strconv.Itoa(int(value)) })
}

// FormatSize prints a size as an option takes it.
func FormatSize(bytes int64) string { return units.Size(bytes).String() }

// Size binds a number of bytes. Every suffix is binary.
func Size(target *int64) pflag.Value {
	return Field(target, KindSize, units.ParseBinarySize, FormatSize)
}

// Duration binds a time. It reads a bare number in the other tool's unit for the option, and prints one.
func Duration(target *time.Duration, unit time.Duration) pflag.Value {
	parse := func(text string) (time.Duration, error) {
		count, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			value, durationErr := units.ParseDuration(text)
			whole, err := parseInteger[int64](text, 0, math.MaxInt64)
			if durationErr == nil || err != nil {
				return value, durationErr
			}
			count = float64(whole)
		}
		if !(count >= 0 && count*float64(unit) < math.MaxInt64) {
			return 0, errors.New("give a time from 0 to 292 years")
		}
		return time.Duration(math.Round(count * float64(unit))), nil
	}
	return Field(target, kindDuration, parse, func(value time.Duration) string { return Count(value, unit) })
}

// Count prints a duration as a plain number of units.
func Count(value, unit time.Duration) string {
	return strconv.FormatFloat(float64(value)/float64(unit), 'f', -1, 64)
}

// Text binds any text.
func Text(target *string) pflag.Value {
	return Field(target, KindText, func(text string) (string, error) { return text, nil }, func(value string) string { return value })
}

// Folder refuses "", which an unset shell variable gives: the test would run on another file system.
func Folder(target *string) pflag.Value {
	parse := func(text string) (string, error) {
		if text == "" {
			return "", errors.New("name a folder, or leave the option out for the current one")
		}
		return text, nil
	}
	return Field(target, KindText, parse, func(value string) string { return value })
}

// DataKind binds the pattern of the data.
func DataKind(target *payload.Kind) pflag.Value {
	return Field(target, KindText, payload.ParseKind, payload.Kind.String)
}

type action struct {
	kind string
	do   func(string) error
}

// Action is an old spelling that holds nothing itself, but sets other options or none.
func Action(kind string, do func(value string) error) pflag.Value { return action{kind, do} }

func (a action) Set(text string) error { return a.do(text) }
func (a action) String() string        { return "" }
func (a action) Type() string          { return a.kind }
