package option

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
	kindSwitch   = "bool"
	kindCounter  = "count"
	kindInteger  = "int"
	kindSize     = "size"
	kindDuration = "duration"
	kindText     = "string"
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

func parseSwitch(text string) (bool, error) {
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

func onOff(target *bool) pflag.Value {
	return field[bool]{target, kindSwitch, parseSwitch, strconv.FormatBool}
}

// counter is a switch with levels: each use on the command line raises it.
type counter struct {
	field[int]
	most int
}

func levels(target *int, most int) pflag.Value {
	parse := func(text string) (int, error) {
		if level, err := parseInteger(text, 0, math.MaxInt32); err == nil {
			return min(level, most), nil // IOR takes any higher number as the highest level
		}
		if on, err := parseSwitch(text); err == nil && !strings.Contains(text, "-") {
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

// parseInteger takes a sign and IOR's binary suffixes.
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

func integer[T int | int64](target *T, least, most T) pflag.Value {
	return field[T]{target, kindInteger,
		func(text string) (T, error) { return parseInteger(text, least, most) },
		func(value T) string { return strconv.FormatInt(int64(value), 10) }}
}

func int32Range(target *int) pflag.Value { return integer(target, math.MinInt32, math.MaxInt32) }

// signature also takes the unsigned form in which the report prints a negative one.
func signature(target *int32) pflag.Value {
	return field[int32]{target, kindInteger,
		func(text string) (int32, error) {
			value, err := parseInteger[int64](text, math.MinInt32, math.MaxUint32)
			return int32(value), err
		},
		func(value int32) string { return strconv.Itoa(int(value)) }}
}

func formatSize(bytes int64) string { return units.Size(bytes).String() }

func size(target *int64) pflag.Value {
	return field[int64]{target, kindSize, units.ParseBinarySize, formatSize}
}

// duration reads a bare number in IOR's unit for the option, and prints one.
func duration(target *time.Duration, unit time.Duration) pflag.Value {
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
	return field[time.Duration]{target, kindDuration, parse,
		func(value time.Duration) string { return Count(value, unit) }}
}

// Count prints a duration as a plain number of units.
func Count(value, unit time.Duration) string {
	return strconv.FormatFloat(float64(value)/float64(unit), 'f', -1, 64)
}

func text(target *string) pflag.Value {
	return field[string]{target, kindText,
		func(text string) (string, error) { return text, nil },
		func(value string) string { return value }}
}

// folder refuses "", which an unset shell variable gives: the test would run on another file system.
func folder(target *string) pflag.Value {
	parse := func(text string) (string, error) {
		if text == "" {
			return "", errors.New("name a folder, or leave the option out for the current one")
		}
		return text, nil
	}
	return field[string]{target, kindText, parse, func(value string) string { return value }}
}

func memory(target *Memory) pflag.Value {
	parse := func(text string) (Memory, error) {
		number, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
		if !isShare {
			bytes, err := units.ParseBinarySize(text)
			if err == nil && bytes > 0 && bytes <= 100 {
				return Memory{}, fmt.Errorf("that could be bytes or a share of RAM: write %d%%, or a size such as 2g", bytes)
			}
			return Memory{Bytes: bytes}, err
		}
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !(percent >= 0 && percent <= 100) {
			return Memory{}, errors.New("give a share from 0% to 100%, or a size such as 2g")
		}
		return Memory{Percent: percent}, nil
	}
	return field[Memory]{target, kindSize, parse, func(value Memory) string {
		if value.Percent > 0 {
			return strconv.FormatFloat(value.Percent, 'f', -1, 64) + "%"
		}
		return formatSize(value.Bytes)
	}}
}

func dataKind(target *payload.Kind) pflag.Value {
	return field[payload.Kind]{target, kindText, payload.ParseKind, payload.Kind.String}
}

func reportFormat(target *Format) pflag.Value {
	parse := func(text string) (Format, error) {
		for _, format := range []Format{Text, JSON, CSV} {
			if strings.EqualFold(text, string(format)) {
				return format, nil
			}
		}
		return "", errors.New("give default, JSON or CSV")
	}
	return field[Format]{target, kindText, parse, func(value Format) string { return string(value) }}
}

// action is an old spelling that holds nothing itself, but sets other options or none.
type action struct {
	kind string
	do   func(string) error
}

func (a action) Set(text string) error { return a.do(text) }
func (a action) String() string        { return "" }
func (a action) Type() string          { return a.kind }
