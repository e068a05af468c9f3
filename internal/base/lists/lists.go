// Package lists maps, filters and groups slices, and keeps their order.
package lists

import "slices"

// GroupBy splits items into groups of equal key, keeping their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		at, seen := places[k]
		if !seen {
			at, places[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// Map applies f to each item.
func Map[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Where returns a new list of the items to keep.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Unique drops repeats, keeping the order.
func Unique[T comparable](items []T) []T {
	return Map(GroupBy(items, func(item T) T { return item }), func(group []T) T { return group[0] })
}

// First returns a new list in which the chosen items come before the others.
func First[T any](items []T, chosen func(T) bool) []T {
	return append(Where(items, chosen), slices.DeleteFunc(slices.Clone(items), chosen)...)
}

// Sum adds up f of each item.
func Sum[T any, N int | int64 | float64](items []T, f func(T) N) (sum N) {
	for _, item := range items {
		sum += f(item)
	}
	return sum
}

// FlatMap joins the lists that f gives for the items.
func FlatMap[T, U any](items []T, f func(T) []U) []U { return slices.Concat(Map(items, f)...) }

// Find returns the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) (found T) {
	if at := slices.IndexFunc(items, matches); at >= 0 {
		return items[at]
	}
	return found
}
