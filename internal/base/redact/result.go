package redact

import (
	"slices"

	"github.com/mlior/mlior/result"
)

// Result returns a copy of a result that came from elsewhere, fit to be passed on: one that
// an earlier version stored, or IOR's output. The copy shares the phases.
func Result(original *result.File) *result.File {
	file := *original
	file.Context.Command, file.Error, file.Runs = words(file.Context.Command), failure(file.Error), slices.Clone(file.Runs)
	if file.Job != nil {
		file.Job = new(*file.Job)
		file.Job.Source = Comments(file.Job.Source)
	}
	for i := range file.Runs {
		run := &file.Runs[i]
		run.Command, run.IORCommand, run.Error = Command(run.Command), Command(run.IORCommand), failure(run.Error)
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
