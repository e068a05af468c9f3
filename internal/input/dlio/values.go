package dlio

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mlior/mlior/internal/base/units"
)

// largest keeps whole numbers exact as floats, and leaves room to add them up.
const largest = 1 << 53

// A setter stores one value, or says what is wrong with it.
type setter func(*yaml.Node) error

// scalar makes a setter from a function of the value's text, so that 8 and "8" read alike.
func scalar(set func(string) error) setter {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode {
			return errors.New("expected one value, not a list or section")
		}
		if strings.Contains(node.Value, "${") {
			return fmt.Errorf("%.60q is a Hydra reference; write its value instead", node.Value)
		}
		if err := set(strings.TrimSpace(node.Value)); err != nil {
			return fmt.Errorf("%.60q: %w", node.Value, err)
		}
		return nil
	}
}

func text(field *string) setter {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode {
			return errors.New("expected text, not a list or section")
		}
		*field = strings.TrimSpace(node.Value)
		return nil
	}
}

// name reads a word in any letter case: one of the choices, if there are any.
func name(field *string, choices ...string) setter {
	return scalar(func(value string) error {
		*field = strings.ToLower(value)
		if *field == "false" && slices.Contains(choices, "off") { // YAML 1.1 tools rewrite off as false
			*field = "off"
		}
		if len(choices) > 0 && !slices.Contains(choices, *field) {
			return fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
}

func truth(field *bool) setter {
	return scalar(func(value string) error {
		switch strings.ToLower(value) {
		case "true", "yes", "on", "1":
			*field = true
		case "false", "no", "off", "0":
			*field = false
		default:
			return errors.New("use true or false")
		}
		return nil
	})
}

func number(value string, least float64) (float64, error) {
	parsed, err := strconv.ParseFloat(strings.ReplaceAll(value, "_", ""), 64)
	switch {
	case err != nil || math.IsNaN(parsed):
		return 0, errors.New("not a number: use digits and a decimal point, with no commas")
	case parsed < least:
		return 0, fmt.Errorf("it must be %g or more", least)
	case parsed >= largest:
		return 0, fmt.Errorf("it must be below %d", largest)
	}
	return parsed, nil
}

func count(field *int64, least int64) setter {
	return scalar(func(value string) error {
		parsed, err := number(value, float64(least))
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
	return func(node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode {
			return errors.New("expected a list, such as [1024, 4096]")
		}
		*field = make([]int64, len(node.Content))
		for i, item := range node.Content {
			if err := count(&(*field)[i], 0)(resolve(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

// meanSize reads bytes that need not be whole, or a size with a unit.
func meanSize(field *float64) setter {
	return scalar(func(value string) (err error) {
		if bytes, sizeErr := units.ParseSize(value); sizeErr == nil && bytes < largest {
			*field = float64(bytes)
			return nil
		}
		*field, err = number(value, 0)
		return err
	})
}

func size(field *int64) setter {
	return func(node *yaml.Node) error {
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
	return func(node *yaml.Node) error {
		if node.Value == "-1" || node.Value == "-1.0" {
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
