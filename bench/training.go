package main

func (b *bench) trainingCases() []benchCase { return nil }
