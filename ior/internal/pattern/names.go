package pattern

import (
	"fmt"
	"path/filepath"
	"strconv"
)

// Names gives IOR's file names.
type Names struct {
	Paths         []string // tasks take turns; a shared file uses the first
	PerTask       bool     // -F
	TaskFolder    bool     // -u
	PerRepetition bool     // -m
}

// File returns the name of the file that holds a task's data.
func (n Names) File(task, repetition int) string {
	name := n.Paths[0]
	if n.PerTask {
		name = n.Paths[task%len(n.Paths)]
		if n.TaskFolder {
			folder, base := filepath.Split(name)
			name = folder + strconv.Itoa(task) + "/" + base
		}
		name = fmt.Sprintf("%s.%08d", name, task)
	}
	if n.PerRepetition {
		name += "." + strconv.Itoa(repetition)
	}
	return name
}
