//go:build race

package targettest

// raceDetector reports that it is on. It allocates by itself, so allocations cannot be counted.
const raceDetector = true
