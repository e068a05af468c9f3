package dlio

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/input/tree"
)

// maxNumber keeps whole numbers exact as floats, and leaves room to add them up.
const maxNumber = 1 << 53

// A setter stores one value, or says what is wrong with it.
type setter func(tree.Node) error

// scalar makes a setter from a function of the value's text, so that 8 and "8" read alike.
func scalar(set func(string) error) setter {
	return func(node tree.Node) error {
		if node.Kind != tree.Text {
			return errors.New("expected one value, not a list or section")
		}
		if strings.Contains(node.Text, "${") {
			return fmt.Errorf("%.60q is a Hydra reference; write its value instead", node.Text)
		}
		if err := set(node.Text); err != nil {
			return fmt.Errorf("%.60q: %w", node.Text, err)
		}
		return nil
	}
}

func text(field *string) setter {
	return func(node tree.Node) error {
		if node.Kind != tree.Text {
			return errors.New("expected text, not a list or section")
		}
		*field = node.Text
		return nil
	}
}

// name reads a word in any letter case: one of the choices, if there are any.
func name(field *string, choices ...string) setter {
	return scalar(func(value string) error {
		*field = strings.ToLower(value)
		if *field == "false" && slices.Contains(choices, "off") { // YAML 1.1 tools rewrite off as false.
			*field = "off"
		}
		if len(choices) > 0 && !slices.Contains(choices, *field) {
			return fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
}

var trueWords, falseWords = []string{"true", "yes", "on", "1"}, []string{"false", "no", "off", "0"}

func boolean(field *bool) setter {
	return scalar(func(value string) error {
		word := strings.ToLower(value)
		if *field = slices.Contains(trueWords, word); !*field && !slices.Contains(falseWords, word) {
			return errors.New("use true or false")
		}
		return nil
	})
}

func number(value string, minimum float64) (float64, error) {
	parsed, err := strconv.ParseFloat(strings.ReplaceAll(value, "_", ""), 64)
	switch {
	case err != nil || math.IsNaN(parsed):
		return 0, errors.New("not a number: use digits and a decimal point, with no commas")
	case parsed < minimum:
		return 0, fmt.Errorf("it must be %g or more", minimum)
	case parsed >= maxNumber:
		return 0, fmt.Errorf("it must be below %d", maxNumber)
	}
	return parsed, nil
}

func count(field *int64, minimum int64) setter {
	return scalar(func(value string) error {
		parsed, err := number(value, float64(minimum))
		if err == nil && parsed != math.Trunc(parsed) {
			return errors.New("it must be a whole number")
		}
		*field = max(0, int64(parsed))
		return err
	})
}

// optionalCount reads DLIO's -1, which means unset, as 0.
func optionalCount(field *int64) setter { return count(field, -1) }

func counts(field *[]int64) setter {
	return func(node tree.Node) error {
		if node.Kind != tree.List {
			return errors.New("expected a list, such as [1024, 4096]")
		}
		*field = make([]int64, len(node.Items))
		for i, item := range node.Items {
			if err := count(&(*field)[i], 0)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// meanSize reads bytes that need not be whole, or a size with a unit.
func meanSize(field *float64) setter {
	return scalar(func(value string) (err error) {
		if bytes, sizeErr := units.ParseSize(value); sizeErr == nil && bytes < maxNumber {
			*field = float64(bytes)
			return nil
		}
		*field, err = number(value, 0)
		return err
	})
}

func size(field *int64) setter {
	return func(node tree.Node) error {
		var bytes float64
		err := meanSize(&bytes)(node)
		*field = int64(bytes)
		return err
	}
}

func seconds(field *float64) setter {
	return scalar(func(value string) (err error) {
		if *field, err = number(value, 0); err != nil {
			if duration, durationErr := units.ParseDuration(value); durationErr == nil {
				*field, err = duration.Seconds(), nil
			}
		}
		return err
	})
}

func optionalSeconds(field *float64) setter {
	return func(node tree.Node) error {
		if node.Text == "-1" || node.Text == "-1.0" {
			return nil
		}
		return seconds(field)(node)
	}
}

func fraction(field *float64) setter {
	return scalar(func(value string) (err error) {
		if *field, err = number(value, 0); err == nil && *field > 1 {
			return errors.New("it is a fraction: write 90% as 0.90")
		}
		return err
	})
}
