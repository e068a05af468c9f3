package cli

import (
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/cli/doctor"
)

func newDoctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [--dir FOLDER]",
		Short: "Say what this host offers: MPI, libraries, file system, direct I/O, limits",
		Long: `Try what a benchmark may need on this host: MPI libraries and launchers, HDF5, LMDB and
cuFile, the file system, direct I/O, AIO, io_uring and resource limits.

Each line is "ok", "note" (it works, with something to know) or "no" (a feature cannot be
used here). The exit code is 0 in every case. One 64 KiB file is written, and removed.`,
		Example: `  mlior doctor
  mlior doctor --dir /scratch/$USER
  srun -n 1 mlior doctor --dir /scratch/$USER   # on a compute node`,
		Args: cobra.NoArgs,
	}
	dir := command.Flags().String("dir", ".", "`folder` on the storage under test")
	library := command.Flags().String("mpi-lib", "", "examine this MPI library `file`, not those that a search finds")
	command.RunE = func(_ *cobra.Command, _ []string) error {
		return doctor.Report(a.stdout, *dir, *library)
	}
	return command
}
