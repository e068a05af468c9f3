package option

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload/grammar"
)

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
	return grammar.Field(target, grammar.KindSize, parse, func(value Memory) string {
		if value.Percent > 0 {
			return strconv.FormatFloat(value.Percent, 'f', -1, 64) + "%"
		}
		return grammar.FormatSize(value.Bytes)
	})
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
	return grammar.Field(target, grammar.KindText, parse, func(value Format) string { return string(value) })
}
