package model

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/input/tree"
)

// Source is a training run as a name or a file gives it, before flags change it.
// Its DP is 0 where the source leaves it to the number of ranks.
type Source struct {
	Training Training

	// These come from a DLIO file, and are zero where it does not set them.
	Saves, Loads    int
	IntervalSeconds float64
	Subset          bool
	// MLPerf saves and loads in separate runs, each with the other's count set to 0.
	OnlySaves, OnlyLoads bool
	File                 *dlio.Config // for the keys that matter only in some runs

	Notes []string
}

// Find returns the built-in model of this name, or reads a Hugging Face config.json, a
// folder that holds one, or a DLIO workload. Its errors are bad input.
func Find(name string) (Source, error) {
	var names []string
	for _, preset := range Presets() {
		if strings.EqualFold(preset.Training.Name, strings.TrimSpace(name)) {
			return Source{Training: preset.Training}, nil
		}
		names = append(names, preset.Training.Name)
	}
	path := name
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "config.json")
	} else if err != nil && !strings.ContainsAny(name, "./") {
		return Source{}, exit.Usagef("--model %q is neither a file nor one of %s%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
	} else if errors.Is(err, fs.ErrNotExist) && isHubName(name) {
		return Source{}, exit.Usagef("--model %s: no such file or folder; mlior downloads nothing, so for a model on Hugging Face give its config.json", name)
	}
	data, err := textfile.Read(path)
	if err != nil {
		return Source{}, err
	}
	parse := parseDLIO
	if isHuggingFace(path, data) {
		parse = parseHuggingFace
	}
	source, err := parse(data)
	if err != nil {
		return Source{}, exit.Usagef("%s: %w", path, err)
	}
	return source, nil
}

// isHubName reports that a name looks like OWNER/MODEL, and not like a config file's.
func isHubName(name string) bool {
	return strings.Count(name, "/") == 1 && !strings.ContainsAny(name[:1], "./") &&
		!slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// isHuggingFace goes by the extension. A file without one, such as a pipe or a blob in
// Hugging Face's cache, is a config.json if it has the key that DLIO files lack.
func isHuggingFace(path string, data []byte) bool {
	if extension := filepath.Ext(path); extension != "" {
		return strings.EqualFold(extension, ".json")
	}
	config, err := tree.ReadConfig(data)
	return err == nil && config.IsSet("model_type")
}
