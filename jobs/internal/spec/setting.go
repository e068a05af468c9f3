package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/input/tree"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/internal/workload/kinds"
)

// aliases are other names that people give to the job's own settings.
var aliases = map[string]string{"nodes": Hosts, "rankspernode": RanksPerHost, "sizepernode": SizePerHost}

// match finds the name that a key spells, or "".
func match(key string, names []string) string {
	folded := tree.Fold(key)
	return lists.Find(names, func(name string) bool { return tree.Fold(name) == folded || aliases[folded] == name })
}

// settingName gives the canonical name of a job's setting or a workload's option, or "".
func settingName(kind *workload.Kind, key string) string {
	return cmp.Or(match(key, settingKeys), optionName(kind, key))
}

// optionName gives the canonical name of the workload's option that a key spells, or "".
func optionName(kind *workload.Kind, key string) string {
	flags := kind.New().Flags()
	if flag := flags.Lookup(tree.Fold(key)); flag != nil { // The flags may know another tool's spellings.
		return flag.Name
	}
	return match(key, flagNames(flags))
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

func settingNames(kind *workload.Kind) []string {
	return slices.Concat(settingKeys, flagNames(kind.New().Flags()))
}

// workloadsWith names the workloads that have an option.
func workloadsWith(key string) []string {
	return kinds.Names(func(kind *workload.Kind) bool { return optionName(kind, key) != "" })
}

// otherWorkloadHint helps a step whose workload was left out, or is the wrong one.
func otherWorkloadHint(key string) string {
	if names := workloadsWith(key); len(names) > 0 {
		return "; it is an option of a step with workload: " + strings.Join(names, " or ")
	}
	return ""
}

// applies says why a workload cannot take a setting, or is nil.
func applies(kind *workload.Kind, setting Setting) error {
	switch {
	case setting.Name == TimeLimit && optionName(kind, TimeLimit) == "":
		return fmt.Errorf("only %s steps have a time limit: size a %s step with its options", strings.Join(workloadsWith(TimeLimit), " and "), kind.Name)
	case setting.IsSize() && kind.SizedBy != "":
		return fmt.Errorf("a %s step is sized by its options %s", kind.Name, kind.SizedBy)
	case setting.Name == Keep:
		return errors.New("a job keeps all its files or none: run it with --keep")
	case kind.Reserved[setting.Name] != "":
		return errors.New(kind.Reserved[setting.Name])
	}
	return nil
}

// readSetting reads a key of a step. A list, or a doubling series, sweeps it.
func readSetting(kind *workload.Kind, origin string, node tree.Node) (Setting, error) {
	setting := Setting{Name: settingName(kind, node.Key), Origin: origin, Swept: node.Kind == tree.List}
	if len(node.Key) == 1 {
		return setting, exit.Usagef("%s: keys ignore letter case, so write the option's long name, such as transfer-size for -t", origin)
	} else if setting.Name == "" {
		return setting, exit.Usagef("%s: unknown key for the %s workload%s", origin, kind.Name,
			cmp.Or(otherWorkloadHint(node.Key), suggest.Hint(node.Key, settingNames(kind))))
	}
	if err := applies(kind, setting); err != nil {
		return setting, exit.Usagef("%s: %w", origin, err)
	}
	texts, err := texts(node)
	if err != nil || len(texts) == 0 {
		return setting, exit.Usagef("%s: %w", origin, cmp.Or(err, errNoValue))
	}
	if setting.Name == Ranks && slices.ContainsFunc(texts, isShareOfHosts) {
		setting.Name = Hosts
		if slices.ContainsFunc(texts, func(text string) bool { return !isShareOfHosts(text) }) {
			return setting, exit.Usagef("%s: it mixes ranks with shares of nodes: sweep hosts instead", origin)
		}
	}
	reader := valueReader{setting, kind.New().Flags().Lookup(setting.Name)}
	for _, text := range texts {
		setting.Swept = setting.Swept || doublingPattern.MatchString(tidy(text))
		values, err := reader.read(text)
		if err != nil && strings.Contains(text, ",") {
			err = fmt.Errorf("%w; to sweep it, put the values in brackets: [1, 2, 4]", err)
		}
		if err != nil {
			return setting, setting.Errorf(text, "%w", err)
		}
		if setting.Values = append(setting.Values, values...); len(setting.Values) > MaxRuns {
			return setting, exit.Usagef("%s: more values than the limit of %d", origin, MaxRuns)
		}
	}
	return setting, nil
}

func isShareOfHosts(text string) bool {
	return strings.HasSuffix(tidy(text), " nodes") || strings.HasSuffix(tidy(text), " hosts")
}

var errNoValue = errors.New("it has no value: give one, or remove the key")

// texts gives a value, or each value of a list.
func texts(node tree.Node) ([]string, error) {
	items := node.Items
	if node.Kind != tree.List {
		items = []tree.Node{node}
	}
	var texts []string
	for _, item := range items {
		switch {
		case item.Kind != tree.Text:
			return nil, errors.New("expected a value or a list of values, such as [1, 2, 4]")
		case item.Empty():
			return nil, errNoValue
		}
		texts = append(texts, item.Text)
	}
	return texts, nil
}

// valueReader checks the values of one setting, and gives each its canonical text. For a workload's
// option it asks the option's own flag, so that a bad value is blamed on its key before any plan is made.
type valueReader struct {
	Setting
	flag *pflag.Flag
}

func (r valueReader) read(text string) ([]Value, error) {
	switch {
	case r.isCount():
		count, err := parseCount(text)
		return []Value{{Text: tidy(text), Count: count}}, err
	case r.Name == Dir:
		return []Value{{Text: text}}, nil
	case r.Name == Placement:
		placement := match(text, []string{Packed, Spread})
		if placement == "" {
			return nil, errors.New("write packed or spread")
		}
		return []Value{{Text: placement}}, nil
	}
	series := []string{text}
	var err error
	if bounds := doublingPattern.FindStringSubmatch(tidy(text)); bounds != nil {
		series, err = r.double(cmp.Or(bounds[1], "1"), bounds[2])
	}
	values := make([]Value, len(series))
	for i := 0; i < len(series) && err == nil; i++ {
		values[i], err = r.readOne(series[i])
	}
	return values, err
}

func (r valueReader) double(fromText, toText string) ([]string, error) {
	errSeries := errors.New(`write numbers or sizes that rise, such as "doubling from 4K to 16M"`)
	var bounds [2]int64
	for i, text := range []string{fromText, toText} {
		value, err := r.readOne(text)
		if err != nil || value.Number == nil || *value.Number < 1 || *value.Number >= math.MaxInt64 {
			return nil, errSeries
		}
		bounds[i] = int64(*value.Number)
	}
	if bounds[0] > bounds[1] {
		return nil, errSeries
	}
	return lists.Map(Doubling(bounds[0], bounds[1]), func(n int64) string { return strconv.FormatInt(n, 10) }), nil
}

var switchWords = map[string]string{
	"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false",
}

func (r valueReader) readOne(text string) (Value, error) {
	if r.IsSize() {
		amount, err := parseAmount(text)
		value := Value{Text: amount.String(), Amount: amount}
		if amount.Bytes > 0 {
			value.Number = new(float64(amount.Bytes))
		}
		return value, err
	}
	kind := r.flag.Value.Type()
	if word, isSwitch := switchWords[tidy(text)]; isSwitch && (kind == "bool" || kind == "count") {
		text = word
	}
	if number, err := wholeNumber(text); err == nil && strings.Contains(kind, "int") {
		text = strconv.Itoa(number) // pflag would read 010 as octal.
	}
	if err := r.flag.Value.Set(text); err != nil {
		return Value{}, flagline.PlainCause(err)
	}
	return canonical(r.flag, text), nil
}

// canonical spells the value that a flag has just taken.
func canonical(flag *pflag.Flag, typed string) Value {
	held := flag.Value.String()
	switch flag.Value.Type() {
	case "bool":
		on, _ := strconv.ParseBool(held)
		return Value{Text: strconv.FormatBool(on)}
	case "size":
		if bytes, err := units.ParseSize(held); err == nil {
			return Value{Text: units.Size(bytes).String(), Number: new(float64(bytes))}
		}
	case "duration":
		// IOR counts some bare numbers in minutes or microseconds, so those stay as they are.
		if _, err := strconv.ParseFloat(held, 64); err == nil && flag.Name != TimeLimit {
			return Value{Text: held}
		}
		if duration, err := units.ParseDuration(held); err == nil {
			return Value{Text: duration.String(), Number: new(duration.Seconds())}
		}
	default:
		if number, err := strconv.ParseFloat(held, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return Value{Text: held, Number: &number}
		}
	}
	if flag.Name == "api" {
		return Value{Text: strings.ToUpper(typed)}
	}
	return Value{Text: typed}
}

// put adds a setting, in place of any that says the same thing.
func (s *Step) put(setting Setting) (replaced *Setting) {
	for i, old := range s.Settings {
		if old.Name == setting.Name || (old.IsSize() && setting.IsSize()) {
			s.Settings[i] = setting
			return &old
		}
	}
	s.Settings = append(s.Settings, setting)
	return nil
}
