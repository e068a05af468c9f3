// Package training makes data sets, and reads them as the training of a model would.
//
// A Dataset is `mlior dataset` and a Train is `mlior train`. Set either through its
// flags, then call Run on every rank.
package training
