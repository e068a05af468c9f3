package spec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/input/tree"
)

// override applies one --set: a key of the job, a key of one step (STEP.KEY, or its full
// path), or a bare key for every step that can take it.
func (j *Job) override(override string) error {
	key, value, hasValue := strings.Cut(override, "=")
	key = strings.TrimSpace(key)
	origin := "--set " + key
	if !hasValue || key == "" {
		return exit.Usagef("--set %s: write KEY=VALUE, such as size-per-rank=1G or \"ranks=[1,2,4]\"", quote(override))
	}
	node := overrideValue(value)
	node.Key = key
	if match(key, jobKeys) != "" {
		return j.readKey(origin, node)
	}
	path, qualified := cutPrefixFold(key, "steps.")
	step, rest := j.cutStep(path)
	if step == nil && qualified {
		names := lists.Map(j.Steps, func(s Step) string { return s.Name })
		return exit.Usagef("%s: no such step; the job has %s", origin, strings.Join(names, ", "))
	} else if step == nil {
		return j.overrideAll(origin, node)
	}
	rest, _ = cutPrefixFold(rest, "options.")
	rest, swept := cutPrefixFold(rest, "sweep.")
	node.Key = rest
	if match(rest, []string{"require", "dataset"}) != "" {
		return j.readStepKey(step, origin, node)
	}
	return step.replace(origin, node, swept)
}

// overrideValue reads "[a, b]" as a list, and anything else as it stands.
func overrideValue(value string) tree.Node {
	value = strings.TrimSpace(value)
	if !strings.HasPrefix(value, "[") || !strings.HasSuffix(value, "]") {
		return tree.Node{Text: value}
	}
	list := tree.Node{Kind: tree.List}
	for item := range strings.SplitSeq(value[1:len(value)-1], ",") {
		if item = strings.Trim(item, " \t\"'"); item != "" {
			list.Items = append(list.Items, tree.Node{Text: item})
		}
	}
	return list
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// cutStep takes a step's name, or its number from 0, off the front of a path. A step that
// is called posix must not capture posix.odirect.
func (j *Job) cutStep(path string) (*Step, string) {
	if len(workloadsWith(path)) > 0 {
		return nil, path
	}
	for i := range j.Steps {
		for _, prefix := range []string{j.Steps[i].Name, strconv.Itoa(i)} {
			if rest, found := cutPrefixFold(path, prefix+"."); found {
				return &j.Steps[i], rest
			}
		}
	}
	return nil, path
}

// replace sets a key. An empty value removes it.
func (s *Step) replace(origin string, node tree.Node, swept bool) error {
	if name := settingName(s.Kind, node.Key); name != "" && node.Empty() {
		s.Settings = slices.DeleteFunc(s.Settings, func(old Setting) bool { return old.Name == name })
		return nil
	}
	setting, err := readSetting(s.Kind, origin, node)
	if err != nil {
		return err
	}
	// A sweep cut down to one value still labels its point.
	old, _ := s.Setting(setting.Name)
	setting.Swept = setting.Swept || swept || old.Swept
	s.put(setting)
	return nil
}

func (j *Job) overrideAll(origin string, node tree.Node) error {
	known, taken, dataMade := slices.Clone(jobKeys), false, false
	var refusal error
	for i := range j.Steps {
		step := &j.Steps[i]
		known = append(known, settingNames(step.Kind)...)
		name := settingName(step.Kind, node.Key)
		dataMade = dataMade || step.Kind.MakesData
		inherited := dataMade && step.Kind.ReadsData != nil && slices.Contains(step.Kind.ReadsData.Inherits, name)
		if name == "" || inherited {
			continue
		}
		if err := applies(step.Kind, Setting{Name: name}); err != nil {
			refusal = err
			continue
		}
		if err := step.replace(origin, node, false); err != nil {
			return err
		}
		taken = true
	}
	switch {
	case taken:
		return nil
	case refusal != nil:
		return exit.Usagef("%s: %w", origin, refusal)
	default:
		return exit.Usagef("%s: no step of %s has this key%s", origin, j.File, suggest.Hint(node.Key, known))
	}
}
