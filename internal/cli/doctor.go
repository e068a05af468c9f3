package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/doctor"
	"github.com/mlior/mlior/internal/exit"
)

func newDoctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [DIR] [flags]",
		Short: "Say what this host offers: MPI, libraries, file system, direct I/O, limits",
		Long: `Try what a benchmark may need on this host: MPI libraries and launchers, HDF5, LMDB and
cuFile, the file system, direct I/O, AIO, io_uring and resource limits.

Each line is "ok", "note" (it works, with something to know) or "no" (a feature cannot be
used here). The exit code is 0 in every case. One 64 KiB file is written, and removed.`,
		Example: `  mlior doctor
  mlior doctor --dir /scratch/$USER
  srun -n 1 mlior doctor --dir /scratch/$USER   # on a compute node`,
		Args: cobra.MaximumNArgs(1),
	}
	dir := command.Flags().String("dir", "", "a `folder` on the storage to be tested (default: the current one)")
	library := command.Flags().String("mpi-lib", "", "examine this MPI library `file` in place of those that a search finds")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && *dir != "" {
			return exit.Usagef("--dir %s and %s: name one folder", *dir, args[0])
		} else if len(args) == 1 {
			*dir = args[0]
		}
		sections, err := doctor.Examine(cmp.Or(*dir, "."), *library)
		if err != nil {
			return err
		}
		return doctor.Print(a.stdout, sections)
	}
	return command
}
