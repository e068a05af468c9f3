package result

// Job describes the job file or evaluation that the runs belong to, and its verdicts.
// Each Run is one repetition of one point; Run.Point says which.
type Job struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Fingerprint identifies the points, so that only the same job resumes this result.
	Fingerprint string   `json:"fingerprint"`
	Source      string   `json:"source"`    // the job file's text, without comments; empty for an evaluation
	Overrides   []string `json:"overrides"` // each --set
	PlannedRuns int      `json:"planned_runs"`
	// Folders are the job's own, and exist only while it runs or if they were kept.
	Folders       []string `json:"folders"`
	BudgetSeconds *float64 `json:"budget_seconds"` // of an evaluation
	Cost          *float64 `json:"cost"`           // of the system, in the user's own unit

	// Answers are an evaluation's six (seven with a cost), or the best point of each sweep.
	Answers      []Answer `json:"answers"`
	Rules        []Check  `json:"rules"`
	Requirements []Check  `json:"requirements"`
	// Notes qualify the whole job, a sentence each: what was cut to fit the budget, say.
	Notes []string `json:"notes"`
}

// Topic says which question an Answer is for.
type Topic string

// The topics.
const (
	TopicOneThread  Topic = "one-thread"
	TopicOneClient  Topic = "one-client"
	TopicScaling    Topic = "scaling"
	TopicSharedFile Topic = "shared-file"
	TopicWriteRead  Topic = "write-read"
	TopicSmallFiles Topic = "small-files"
	TopicCost       Topic = "cost"
	TopicBest       Topic = "best"
)

// Answer is a verdict in words, with the figures that it rests on.
type Answer struct {
	Topic    Topic    `json:"topic"`
	Question string   `json:"question"`
	Text     string   `json:"text"`    // plain sentences; says so if nothing could be measured
	Figures  []Figure `json:"figures"` // named alike in every evaluation, so that they compare
	// Warnings are those of the phases behind the figures.
	Warnings []WarningCode `json:"warnings"`
}

// Unit is what a Figure or a Check counts.
type Unit string

// The units.
const (
	UnitBytesPerSecond        Unit = "bytes/s"
	UnitOperationsPerSecond   Unit = "operations/s"
	UnitSamplesPerSecond      Unit = "samples/s"
	UnitBytesPerSecondPerCost Unit = "bytes/s/cost"
	UnitBytes                 Unit = "bytes"
	UnitSeconds               Unit = "seconds"
	UnitRatio                 Unit = "ratio"
	UnitPercent               Unit = "percent"
	UnitCount                 Unit = "count"
)

// Figure is one number of an Answer.
type Figure struct {
	Name  string  `json:"name"` // "write", "peak read IOPS", ...
	Value float64 `json:"value"`
	Unit  Unit    `json:"unit"`
	Text  string  `json:"text"` // Value with its unit, as the Answer prints it
}

// Outcome is how a Check came out.
type Outcome string

// The outcomes. NotShown means that the runs prove neither: the figure is missing, or
// carries a warning that disqualifies it.
const (
	Pass     Outcome = "pass"
	Fail     Outcome = "fail"
	NotShown Outcome = "not-shown"
)

// Check is one rule or requirement, judged.
type Check struct {
	Set      string   `json:"set"`  // "nersc10", "nvidia-good", ...; empty for the user's own
	Name     string   `json:"name"` // "data per host", "write >= 20 GB/s"
	Outcome  Outcome  `json:"outcome"`
	Measured *float64 `json:"measured"`
	Limit    *float64 `json:"limit"`
	Unit     Unit     `json:"unit"`
	// MeasuredText and LimitText are for tables: "18.20 GB/s" and ">= 20 GB/s".
	MeasuredText string `json:"measured_text"`
	LimitText    string `json:"limit_text"`
	// Detail names the point that decided the outcome, or says why nothing is shown.
	Detail string `json:"detail"`
}
