package model

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/textfile"
)

// Source is a job as a name or a file gives it, before flags change it.
// The job's DP is 0 where the source leaves it to the number of ranks.
type Source struct {
	Training Training

	// What a DLIO file says about the run; zero where it is silent.
	Saves, Loads    int
	IntervalSeconds float64
	Subset          bool
	// MLPerf saves and loads in separate runs, each with the other's count set to 0.
	OnlySaves, OnlyLoads bool

	Notes []string
}

// Find returns the built-in job of this name, or reads a Hugging Face config.json, a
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
	if isJSON(path, data) {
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

func isJSON(path string, data []byte) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		return true
	case ".yaml", ".yml":
		return false
	default:
		return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{"))
	}
}
