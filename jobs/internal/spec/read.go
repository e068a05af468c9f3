package spec

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/input/tree"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/kinds"
	"github.com/mlior/mlior/result"
)

var (
	jobKeys  = []string{"version", "name", "description", "dir", "repetitions", "steps", "rules", "require"}
	stepKeys = []string{"name", "workload", "dataset", "options", "sweep", "require"}
)

// Read decodes the clean text of a job file, then applies each key=value override.
func Read(file string, data []byte, overrides []string) (*Job, error) {
	root, err := tree.Read(file, data)
	if err != nil {
		return nil, exit.Usagef("%s: %w", file, err)
	}
	if textBytes(root) > workload.MaxSettingsBytes {
		return nil, exit.Usagef("%s: with its aliases expanded, it passes the limit of %s: shorten the long values", file, units.Bytes(workload.MaxSettingsBytes))
	}
	job := &Job{File: file, Name: strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), Dir: ".", Repetitions: 1}
	// A newer file's other keys would only give misleading errors.
	if version, has := child(root, "version"); has {
		if err := job.readKey(file+": version", version); err != nil {
			return nil, err
		}
	}
	for _, node := range root.Items {
		if err := job.readKey(file+": "+node.Key, node); err != nil {
			return nil, err
		}
	}
	if len(job.Steps) == 0 {
		return nil, exit.Usagef("%s: steps: the job has none; see an example with: mlior run --print scaling", file)
	}
	for _, override := range overrides {
		if err := job.override(override); err != nil {
			return nil, err
		}
	}
	return job, job.link()
}

func textBytes(node tree.Node) int64 {
	return int64(len(node.Key)+len(node.Text)) + lists.Sum(node.Items, textBytes)
}

func child(node tree.Node, key string) (tree.Node, bool) {
	at := slices.IndexFunc(node.Items, func(item tree.Node) bool { return tree.Fold(item.Key) == key })
	if at < 0 {
		return tree.Node{}, false
	}
	return node.Items[at], true
}

func (j *Job) readKey(origin string, node tree.Node) error {
	var err error
	switch match(node.Key, jobKeys) {
	case "version":
		if number, _ := strconv.ParseFloat(node.Text, 64); number != Version {
			err = fmt.Errorf("%s: this mlior reads job files of version %d", quote(node.Text), Version)
		}
	case "name":
		j.Name, err = text(node)
	case "description":
		if !node.Empty() {
			j.Description, err = text(node)
		}
	case "dir":
		j.Dir, err = text(node)
	case "repetitions":
		if j.Repetitions, _ = wholeNumber(node.Text); j.Repetitions < 1 || j.Repetitions > MaxRepetitions {
			err = fmt.Errorf("%s: write a whole number from 1 to %d", quote(node.Text), MaxRepetitions)
		}
	case "steps":
		return j.readSteps(origin, node)
	case "rules":
		j.Rules = nil
		err = eachText(node, j.AddRules)
	case "require":
		err = j.readRequirements("", node)
	default:
		err = unknownJobKey(node.Key)
	}
	if err != nil {
		return exit.Usagef("%s: %w", origin, err)
	}
	return nil
}

func unknownJobKey(key string) error {
	if match(key, slices.Concat(stepKeys, settingKeys)) != "" {
		return errors.New("unknown key here: it belongs in a step, under steps")
	}
	return fmt.Errorf("unknown key%s", cmp.Or(suggest.Hint(key, jobKeys), "; a job has "+strings.Join(jobKeys, ", ")))
}

func text(node tree.Node) (string, error) {
	switch {
	case node.Kind != tree.Text:
		return "", errors.New("expected one value")
	case node.Empty():
		return "", errNoValue
	}
	return node.Text, nil
}

// eachText visits a value or a list of them, which may be empty.
func eachText(node tree.Node, visit func(string) error) error {
	if node.Empty() {
		return nil
	}
	texts, err := texts(node)
	if err != nil && !errors.Is(err, errNoValue) {
		return errors.New(`expected text or a list of it, with no colon: "write >= 20 GB/s" or nersc10, say`)
	}
	for _, text := range texts {
		if err := visit(text); err != nil {
			return fmt.Errorf("%s: %w", quote(text), err)
		}
	}
	return err
}

// AddRules adds rule sets by name, with commas between them.
func (j *Job) AddRules(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		set, err := figures.FindRuleSet(name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(j.Rules, func(s figures.RuleSet) bool { return s.Name == set.Name }) {
			j.Rules = append(j.Rules, set)
		}
	}
	return nil
}

// AddRequirement adds a requirement on one step, or on all if step is empty.
func (j *Job) AddRequirement(step, text string) error {
	requirement, err := figures.ParseRequirement(text)
	if err == nil {
		requirement.Step = step
		j.Requirements = append(j.Requirements, requirement)
	}
	return err
}

func (j *Job) readRequirements(step string, node tree.Node) error {
	j.Requirements = slices.DeleteFunc(j.Requirements, func(r figures.Requirement) bool { return r.Step == step })
	return eachText(node, func(text string) error { return j.AddRequirement(step, text) })
}

func (j *Job) readSteps(origin string, list tree.Node) error {
	if list.Kind != tree.List || len(list.Items) > MaxSteps {
		return exit.Usagef("%s: expected a list of at most %d steps; in YAML each starts with a dash", origin, MaxSteps)
	}
	for i, node := range list.Items {
		step, err := j.newStep(fmt.Sprintf("%s.%d", origin, i), node)
		if err != nil {
			return err
		}
		for _, item := range node.Items {
			if err := j.readStepKey(&step, origin+"."+step.Name+"."+item.Key, item); err != nil {
				return err
			}
		}
		j.Steps = append(j.Steps, step)
	}
	return nil
}

// newStep reads the two keys that the others depend on.
func (j *Job) newStep(origin string, node tree.Node) (Step, error) {
	step := Step{Kind: kinds.Default}
	if node.Kind != tree.Map {
		return step, exit.Usagef("%s: expected a step's keys, such as workload and options", origin)
	}
	if given, has := child(node, "workload"); has {
		names := kinds.Names(func(*workload.Kind) bool { return true })
		var err error
		if step.Kind, err = kinds.Find(result.Workload(match(given.Text, names))); err != nil {
			return step, exit.Usagef("%s.workload: %s: write one of %s%s", origin, quote(given.Text),
				strings.Join(names, ", "), suggest.Hint(given.Text, names))
		}
	}
	name, named := child(node, "name")
	if !named {
		step.Name = string(step.Kind.Name)
		for n := 2; j.step(step.Name) != nil; n++ {
			step.Name = fmt.Sprintf("%s-%d", step.Kind.Name, n)
		}
		return step, nil
	}
	var err error
	if step.Name, err = text(name); err == nil && j.step(step.Name) != nil {
		err = fmt.Errorf("%s: an earlier step has this name", quote(step.Name))
	}
	if err != nil {
		return step, exit.Usagef("%s.name: %w", origin, err)
	}
	return step, nil
}

func (j *Job) step(name string) *Step {
	for i := range j.Steps {
		if strings.EqualFold(j.Steps[i].Name, name) {
			return &j.Steps[i]
		}
	}
	return nil
}

func (j *Job) readStepKey(step *Step, origin string, node tree.Node) error {
	var err error
	switch key := match(node.Key, stepKeys); key {
	case "name", "workload":
	case "dataset":
		step.Dataset, err = text(node)
	case "require":
		err = j.readRequirements(step.Name, node)
	case "options", "sweep":
		if node.Kind != tree.Map && !node.Empty() {
			return exit.Usagef("%s: expected keys and their values, such as transfer-size: 1M", origin)
		}
		for _, item := range dotted(node.Items) {
			if err := step.add(origin+"."+item.Key, item, key == "sweep"); err != nil {
				return err
			}
		}
	default:
		if match(node.Key, settingKeys) != "" {
			return step.add(origin, node, false)
		}
		err = unknownStepKey(step.Kind, node.Key)
	}
	if err != nil {
		return exit.Usagef("%s: %w", origin, err)
	}
	return nil
}

// dotted undoes nesting, since TOML reads the bare key posix.odirect as a table.
func dotted(items []tree.Node) []tree.Node {
	var flat []tree.Node
	for _, item := range items {
		if item.Kind != tree.Map || len(item.Items) == 0 {
			flat = append(flat, item)
			continue
		}
		for _, inner := range dotted(item.Items) {
			inner.Key = item.Key + "." + inner.Key
			flat = append(flat, inner)
		}
	}
	return flat
}

func unknownStepKey(kind *workload.Kind, key string) error {
	if settingName(kind, key) != "" {
		return fmt.Errorf("unknown key here: it is an option of %s, so put it under options or sweep", kind.Name)
	}
	return fmt.Errorf("unknown key%s", cmp.Or(
		suggest.Hint(key, slices.Concat(stepKeys, settingKeys)), suggest.Hint(key, settingNames(kind)),
		"; a step has "+strings.Join(slices.Concat(stepKeys, settingKeys), ", ")))
}

func (s *Step) add(origin string, node tree.Node, swept bool) error {
	setting, err := readSetting(s.Kind, origin, node)
	if err != nil {
		return err
	}
	setting.Swept = setting.Swept || swept
	if old := s.put(setting); old != nil {
		return exit.Usagef("%s: it is also set by %s: keep one of them", origin, old.Origin[strings.LastIndex(old.Origin, ": ")+2:])
	}
	return nil
}

// link gives each step that reads a data set the step that makes it, and checks that every verdict has a step to judge.
func (j *Job) link() error {
	for i := range j.Steps {
		if err := j.linkData(i); err != nil {
			return exit.Usagef("%s: steps.%s.dataset: %w", j.File, j.Steps[i].Name, err)
		}
	}
	return j.CheckVerdicts()
}

func (j *Job) linkData(at int) error {
	step := &j.Steps[at]
	_, hasDir := step.Setting(Dir)
	if step.Kind.ReadsData == nil || hasDir || step.turnsOn(step.Kind.ReadsData.Generate) {
		if step.Dataset != "" {
			readers := kinds.Names(func(kind *workload.Kind) bool { return kind.ReadsData != nil })
			return fmt.Errorf("only a %s step with neither dir nor generate reads another step's data set", strings.Join(readers, " or "))
		}
		return nil
	}
	for _, earlier := range slices.Backward(j.Steps[:at]) {
		if earlier.Kind.MakesData && (step.Dataset == "" || strings.EqualFold(earlier.Name, step.Dataset)) {
			step.Dataset = earlier.Name
			return nil
		}
	}
	if step.Dataset != "" {
		return fmt.Errorf("%s: no earlier dataset step has this name", quote(step.Dataset))
	}
	return errors.New("there is nothing to read: put a dataset step before this one, or give it the dir of a data set")
}

// turnsOn reports whether a switch is on at any of the step's points.
func (s *Step) turnsOn(name string) bool {
	setting, _ := s.Setting(name)
	return slices.ContainsFunc(setting.Values, func(v Value) bool { return v.Text == "true" })
}

// CheckVerdicts refuses a rule set or requirement that no step could ever satisfy.
func (j *Job) CheckVerdicts() error {
	has := func(wanted result.Workload, name string) bool {
		return slices.ContainsFunc(j.Steps, func(s Step) bool { return s.Kind.Name == wanted && (name == "" || s.Name == name) })
	}
	for _, set := range j.Rules {
		if !has(set.Workload, "") {
			return exit.Usagef("%s: rules: %s judges %s steps, and the job has none", j.File, set.Name, set.Workload)
		}
	}
	for _, requirement := range j.Requirements {
		if !has(requirement.Workload(), requirement.Step) {
			return exit.Usagef("%s: require: %s is measured by %s steps: put it on one, or add one",
				j.File, quote(requirement.Text), requirement.Workload())
		}
	}
	return nil
}
