//go:build !race

package storagetest

// raceDetector reports that it is on. It allocates by itself, so allocations cannot be counted.
const raceDetector = false
