// Package units reads and prints sizes, rates and durations, the same way in every command.
package units

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// These are the binary sizes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
	PiB
)

// SizeBinTops are the upper limits, included, of Darshan's bins of access size. One more
// bin holds every larger size.
var SizeBinTops = [...]int64{100, KiB, 10 * KiB, 100 * KiB, MiB, 4 * MiB, 10 * MiB, 100 * MiB, GiB}

const prefixes = "kmgtpe"

// maxDigits keeps a huge number from costing quadratic time.
const maxDigits = 64

// ParseSize reads a size in bytes. 172G and 172GiB are binary, 172GB is decimal;
// letter case and a blank before the unit do not matter. A fraction of a byte is dropped.
func ParseSize(text string) (int64, error) { return parseSize(text, false) }

// ParseBinarySize is ParseSize for IOR's and lfs's own options, which read GB as binary.
func ParseBinarySize(text string) (int64, error) { return parseSize(text, true) }

func parseSize(text string, alwaysBinary bool) (int64, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	digits, unit := cutNumber(clean)
	unitBytes, known := sizeUnit(unit, alwaysBinary)
	switch {
	case known && digits != "" && len(digits) <= maxDigits && !strings.HasSuffix(digits, "."):
	case strings.HasPrefix(clean, "-"):
		return 0, errors.New("a size cannot be negative")
	case strings.Contains(clean, ","):
		return 0, errors.New("write a size without commas, with a point for decimals, such as 1.5G")
	default:
		return 0, errors.New("not a size: write a number and K, M, G, T or P, such as 4M or 1.5T")
	}
	number, _ := new(big.Rat).SetString(digits)
	if unitBytes == 1 && !number.IsInt() {
		return 0, errors.New("not a whole number of bytes: add a unit, such as 1.5M")
	}
	number.Mul(number, big.NewRat(unitBytes, 1))
	bytes := new(big.Int).Quo(number.Num(), number.Denom())
	if !bytes.IsInt64() {
		return 0, errors.New("too large: a size must be below 8 EiB")
	}
	return bytes.Int64(), nil
}

func sizeUnit(unit string, alwaysBinary bool) (bytes int64, known bool) {
	switch unit = strings.TrimSpace(unit); unit {
	case "", "b", "byte", "bytes":
		return 1, true
	}
	base := KiB
	switch suffix := unit[1:]; {
	case suffix == "b" && !alwaysBinary:
		base = 1000
	case suffix != "" && suffix != "b" && suffix != "i" && suffix != "ib":
		return 0, false
	}
	bytes = 1
	for range strings.IndexByte(prefixes, unit[0]) + 1 {
		bytes *= base
	}
	return bytes, bytes > 1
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
	for i := 0; value >= 1023.995 && i < len(prefixes); i++ { // From 1023.995 on, a value would print as 1024.00.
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
