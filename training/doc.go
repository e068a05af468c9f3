// Package training makes data sets, and reads them as the training of a model would.
//
// The command line is the interface: ParseDataset takes the arguments of "mlior dataset", and
// ParseTrain those of "mlior train". The flags of the command itself, such as --np, --result
// and --help, are errors. What depends on the workload, the folder or the number of ranks is
// checked by each method. A run prints nothing.
//
// One rank is one accelerator. Utilisation follows MLPerf Storage's formula, but results are
// MLPerf-like, never official submissions.
package training
