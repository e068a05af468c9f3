// Mlior is a parallel I/O and model-checkpoint benchmark. See mlior --help.
package main

import (
	"os"

	"github.com/mlior/mlior/internal/cli"
	"github.com/mlior/mlior/internal/native/dl"
)

func main() {
	dl.Exit(cli.Main(os.Args, os.Stdout, os.Stderr))
}
