package redact

import (
	"slices"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/result"
)

// Result returns a copy of a result that came from elsewhere, fit to be passed on: one that
// an earlier version stored, or IOR's output. The copy shares the phases.
func Result(original *result.File) *result.File {
	file := *original
	file.Context.Command, file.Error, file.Runs = Words(file.Context.Command), failure(file.Error), slices.Clone(file.Runs)
	if file.Job != nil {
		file.Job = new(*file.Job)
		file.Job.Source = Comments(file.Job.Source)
	}
	for i := range file.Runs {
		run := &file.Runs[i]
		run.Command, run.IORCommand, run.Error = quoted(run.Command), quoted(run.IORCommand), failure(run.Error)
		run.Options = slices.Clone(run.Options)
		for j, given := range run.Options {
			run.Options[j].Value = option(given.Name, given.Value)
		}
		if run.FileSystem != nil {
			run.FileSystem = new(*run.FileSystem)
			Mount(run.FileSystem)
		}
	}
	return &file
}

// quoted hides the credentials in a command for a shell, and quotes it afresh, since its maker may not have.
func quoted(command string) string { return shellwords.Join(Words(shellwords.Split(command))...) }

// Mount hides the credentials in a mount's source and options.
func Mount(mount *result.FileSystem) {
	mount.Source, mount.MountOptions = Value(mount.Source), Value(mount.MountOptions)
}

func failure(given *result.Failure) *result.Failure {
	if given == nil {
		return nil
	}
	return &result.Failure{ExitCode: given.ExitCode, Message: Command(given.Message)}
}
