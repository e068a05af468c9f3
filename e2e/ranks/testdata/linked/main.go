// Linked holds all the code that the mpi build tag changes, and compiles in a fraction
// of mlior's time. Each rank writes its number to a shared file.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/mpiio"
	"github.com/mlior/mlior/mpi"
)

func main() {
	err := mpi.Run(mpi.Options{}, func(comm *mpi.Comm) error {
		backend, err := mpiio.New(mpiio.Options{}, comm)
		if err != nil {
			return err
		}
		file, err := backend.Open(target.OpenRequest{Path: "data", Shared: comm, Collective: true})
		if err != nil {
			return err
		}
		_, err = file.WriteAt(fmt.Append(nil, comm.Rank()), int64(comm.Rank()))
		fmt.Println(comm.Library())
		return errors.Join(err, file.Close())
	})
	if launch, _ := mpi.Launcher(); err != nil && launch.Rank == 0 {
		fmt.Fprintln(os.Stderr, "mlior:", err)
	}
	os.Exit(exit.Code(err))
}
