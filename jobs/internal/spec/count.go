package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
)

// Count is a number of hosts or ranks, or a doubling series of them, which may depend on
// the allocation.
type Count struct {
	from, to bound // from is unset unless the count doubles
	doubling bool
}

// bound is a number, or else a percentage of what there is.
type bound struct {
	number  int
	percent float64
}

const maxCount = 1 << 30

var (
	doublingPattern = regexp.MustCompile(`^doubling(?: from (.+?))?(?: (?:up )?to (.+))?$`)
	sharePattern    = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?%(?: of (?:the |all )?(?:nodes|hosts|ranks|allocation))?$`)
	ramPattern      = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)? ?(%(?: of)?|x|×|\*|times)? ?(?:ram|memory)$`)
)

// wholeNumber also reads 8.0, as programs that write JSON may put it. It reads 010 as ten.
func wholeNumber(text string) (int, error) {
	if whole, zeros, _ := strings.Cut(text, "."); strings.Trim(zeros, "0") == "" {
		text = whole
	}
	return strconv.Atoi(text)
}

func tidy(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// parseCount reads "8", "all", "15%", "doubling" or "doubling from 4 to 50%".
func parseCount(text string) (Count, error) {
	match := doublingPattern.FindStringSubmatch(tidy(text))
	if match == nil {
		to, err := parseBound(tidy(text))
		return Count{to: to}, err
	}
	count := Count{doubling: true, to: bound{percent: 100}}
	var fromErr, toErr error
	if match[1] != "" {
		count.from, fromErr = parseBound(match[1])
	}
	if match[2] != "" {
		count.to, toErr = parseBound(match[2])
	}
	return count, cmp.Or(fromErr, toErr)
}

func parseBound(text string) (bound, error) {
	if text == "all" {
		return bound{percent: 100}, nil
	}
	if match := sharePattern.FindStringSubmatch(text); match != nil {
		percent, _ := strconv.ParseFloat(match[1], 64)
		if percent <= 0 || percent > 100 {
			return bound{}, errors.New("a share must be above 0% and at most 100%")
		}
		return bound{percent: percent}, nil
	}
	number, err := wholeNumber(text)
	if err != nil || number < 1 || number > maxCount {
		return bound{}, errors.New(`write a whole number from 1, a share such as 15%, "all", or "doubling from 1 to 64"`)
	}
	return bound{number: number}, nil
}

// of rounds a share up, so that it is never less than was asked for, nor zero.
func (b bound) of(available int) int {
	if b.number > 0 {
		return b.number
	}
	const slack = 1e-9 // 7% of 100 must not round up to 8
	return max(1, int(math.Ceil(b.percent*float64(available)/100-slack)))
}

// Resolve gives the count's numbers, from least to available. A doubling series ends with
// its upper bound, whether or not it doubles to it.
func (c Count) Resolve(least, available int) ([]int, error) {
	to := c.to.of(available)
	from := to
	if c.doubling {
		from = least
		if c.from != (bound{}) {
			from = c.from.of(available)
		}
	}
	switch {
	case max(from, to) > available:
		return nil, fmt.Errorf("the allocation has only %d: start more, or write a share such as 50%%", available)
	case min(from, to) < least:
		return nil, fmt.Errorf("%d cannot cover %d hosts: ask for at least one on each", min(from, to), least)
	case from > to:
		return nil, fmt.Errorf("it starts at %d, above its end of %d", from, to)
	}
	return Doubling(from, to), nil
}

// Doubling is from, twice that, and so on, and then to. From must be positive.
func Doubling[N int | int64](from, to N) []N {
	var series []N
	for n := from; n < to && n > 0; n *= 2 {
		series = append(series, n)
	}
	return append(series, to)
}

// Amount is a size in bytes, or else a multiple of RAM.
type Amount struct {
	Bytes int64
	RAMs  float64
}

// parseAmount reads "4G", "1.5 x RAM" or "150% of RAM".
func parseAmount(text string) (Amount, error) {
	match := ramPattern.FindStringSubmatch(tidy(text))
	if match == nil {
		bytes, err := units.ParseSize(text)
		if err == nil && bytes == 0 {
			err = errors.New("a size must be above zero")
		} else if err != nil {
			err = fmt.Errorf("%w, or a multiple such as 1.5 x RAM", err)
		}
		return Amount{Bytes: bytes}, err
	}
	multiple := 1.0
	if match[1] != "" {
		multiple, _ = strconv.ParseFloat(match[1], 64)
	}
	if strings.HasPrefix(match[2], "%") {
		multiple /= 100
	}
	if multiple <= 0 || multiple > 1000 {
		return Amount{}, errors.New("a multiple of RAM must be above 0 and at most 1000")
	}
	return Amount{RAMs: multiple}, nil
}

// Of gives the amount in bytes where there is this much RAM.
func (a Amount) Of(ram float64) float64 { return float64(a.Bytes) + a.RAMs*ram }

func (a Amount) String() string {
	if a.RAMs > 0 {
		return strconv.FormatFloat(a.RAMs, 'f', -1, 64) + "xRAM"
	}
	return units.Size(a.Bytes).String()
}
