//go:build race

package storagetest

// RaceDetector reports that it is on. It allocates by itself, so allocations cannot be counted.
const RaceDetector = true
