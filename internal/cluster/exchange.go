package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/mpi"
)

// Gather returns every rank's value on rank 0, and nil elsewhere. Values travel as
// JSON, so only exported fields arrive.
func Gather[T any](comm *mpi.Comm, value T) []T {
	return lists.Map(comm.Gather(encode(value)), decode[T])
}

// Broadcast returns rank 0's value on every rank, by the same means.
func Broadcast[T any](comm *mpi.Comm, value T) T {
	if comm.Rank() == 0 {
		comm.Broadcast(encode(value))
		return value
	}
	return decode[T](comm.Broadcast(nil))
}

// Sum returns the total of a value over all ranks.
func Sum(comm *mpi.Comm, value int64) int64 { return reduce(comm, mpi.Sum, value) }

// Max returns the largest value of any rank.
func Max(comm *mpi.Comm, value int64) int64 { return reduce(comm, mpi.Max, value) }

// Min returns the smallest value of any rank.
func Min(comm *mpi.Comm, value int64) int64 { return reduce(comm, mpi.Min, value) }

// Any reports whether a condition holds on some rank.
func Any(comm *mpi.Comm, condition bool) bool {
	AnyEach(comm, &condition)
	return condition
}

// AnyEach sets each condition that holds on some rank, in one collective call.
func AnyEach(comm *mpi.Comm, conditions ...*bool) {
	flags := make([]int64, len(conditions))
	for i, holds := range conditions {
		if *holds {
			flags[i] = 1
		}
	}
	comm.Allreduce(mpi.Max, flags)
	for i, holds := range conditions {
		*holds = flags[i] == 1
	}
}

// SumEach replaces each value by its total over all ranks, in one collective call.
func SumEach(comm *mpi.Comm, values ...*int64) {
	sums := lists.Map(values, func(value *int64) int64 { return *value })
	comm.Allreduce(mpi.Sum, sums)
	for i, value := range values {
		*value = sums[i]
	}
}

func reduce(comm *mpi.Comm, op mpi.Op, value int64) int64 {
	values := []int64{value}
	comm.Allreduce(op, values)
	return values[0]
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("%T cannot travel between ranks: %v", value, err))
	}
	return encoded
}

func decode[T any](encoded []byte) T {
	var value T
	if err := json.Unmarshal(encoded, &value); err != nil {
		panic(fmt.Sprintf("ranks are out of step: expected %T: %v", value, err))
	}
	return value
}
