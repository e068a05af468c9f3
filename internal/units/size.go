// Package units reads and prints sizes, rates and durations, the same way in every command.
package units

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Binary sizes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
	PiB
)

const prefixes = "kmgtpe"

var sizePattern = regexp.MustCompile(`^(\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})[\s\x{a0}\x{202f}]*(?:([kmgtpe])(i?b?)|b|bytes?)?$`)

// ParseSize reads a size in bytes. 172G and 172GiB are binary, 172GB is decimal;
// letter case and a blank before the unit do not matter. A fraction of a byte is dropped.
func ParseSize(text string) (int64, error) { return parseSize(text, false) }

// ParseBinarySize is ParseSize for IOR's and lfs's own options, which read GB as binary.
func ParseBinarySize(text string) (int64, error) { return parseSize(text, true) }

func parseSize(text string, alwaysBinary bool) (int64, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	match := sizePattern.FindStringSubmatch(clean)
	switch {
	case match != nil:
	case strings.HasPrefix(clean, "-"):
		return 0, errors.New("a size cannot be negative")
	case strings.Contains(clean, ","):
		return 0, errors.New("write a size without commas, with a point for decimals, such as 1.5G")
	default:
		return 0, errors.New("not a size: write a number and K, M, G, T or P, such as 4M or 1.5T")
	}
	number, _ := new(big.Rat).SetString(match[1])
	if match[2] == "" && !number.IsInt() {
		return 0, errors.New("not a whole number of bytes: add a unit, such as 1.5M")
	}
	if match[2] != "" {
		base := big.NewRat(1024, 1)
		if match[3] == "b" && !alwaysBinary {
			base = big.NewRat(1000, 1)
		}
		for range strings.Index(prefixes, match[2]) + 1 {
			number.Mul(number, base)
		}
	}
	bytes := new(big.Int).Quo(number.Num(), number.Denom())
	if !bytes.IsInt64() {
		return 0, errors.New("too large: a size must be below 8 EiB")
	}
	return bytes.Int64(), nil
}

// Bytes prints a size with its binary unit: "512 B", "4 KiB", "171.46 GiB".
func Bytes(bytes int64) string {
	value, unit := scale(float64(bytes))
	if value == float64(int64(value)) {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.2f %s", value, unit)
}

// Rate prints bytes per second with a binary unit: "1.25 GiB/s".
func Rate(bytesPerSecond float64) string {
	value, unit := scale(bytesPerSecond)
	return fmt.Sprintf("%.2f %s/s", value, unit)
}

func scale(value float64) (float64, string) {
	unit := "B"
	for i := 0; value >= 1024 && i < len(prefixes); i++ {
		value /= 1024
		unit = strings.ToUpper(prefixes[i:i+1]) + "iB"
	}
	return value, unit
}

// Size is a flag that holds bytes.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	bytes, err := ParseSize(text)
	if err == nil {
		*s = Size(bytes)
	}
	return err
}

// String prints the size exactly, in a form that Set reads back.
func (s Size) String() string {
	bytes, suffix := int64(s), ""
	for i := 0; bytes != 0 && bytes%1024 == 0; i++ {
		bytes /= 1024
		suffix = strings.ToUpper(prefixes[i : i+1])
	}
	return strconv.FormatInt(bytes, 10) + suffix
}

// Type implements pflag.Value.
func (Size) Type() string { return "size" }
