// Package payload makes the data that mlior writes and checks the data that it reads.
package payload

// Pattern is the content of one file, or of one task's part of it. Its methods
// do not allocate. Use one Pattern per worker.
type Pattern interface {
	// Prime readies a buffer once, before the clock starts, for any number of Fills.
	Prime(buffer []byte)
	// Fill makes a primed buffer hold the transfer at this file offset.
	Fill(buffer []byte, offset int64)
	// Check returns the index of the first wrong byte of a transfer, or -1.
	Check(buffer []byte, offset int64) int
	// Explain says what stands at the index that Check returned: "zeros",
	// "data of another run". It may allocate.
	Explain(buffer []byte, offset int64, index int) string
	// Constant reports that Fill does nothing, so the loop need not call or time it.
	Constant() bool
}
