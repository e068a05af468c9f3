package result

// IO500 is what the io500 program printed for one run. Only imported output has it.
type IO500 struct {
	Phases []IO500Phase `json:"phases"`
	Scores []IO500Score `json:"scores"`
	// Errors are the reasons for an invalid run that belong to no phase.
	Errors []string `json:"errors"`
}

// IO500Phase is one phase, under IO500's name for it.
type IO500Phase struct {
	Name    string  `json:"name"`
	Rate    float64 `json:"rate"`
	Unit    Unit    `json:"unit"`    // bytes/s or operations/s
	Seconds float64 `json:"seconds"` // of the whole call, which is longer than the timed work
	Scored  bool    `json:"scored"`
	Invalid string  `json:"invalid"` // why IO500 holds the phase invalid; empty if it does not
	Failure string  `json:"failure"` // the first failed operation that was printed, which IO500 overlooks
	Log     *Run    `json:"log"`     // IOR's or mdtest's own output, from a result folder
}

// IO500Score is the score of the standard phases, or of those of the extended mode.
type IO500Score struct {
	Extended            bool    `json:"extended"`
	BytesPerSecond      float64 `json:"bytes_per_second"`
	OperationsPerSecond float64 `json:"operations_per_second"`
	Total               float64 `json:"total"`
	Invalid             bool    `json:"invalid"`
}
