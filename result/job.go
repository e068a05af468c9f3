package result

// Job describes the job file or evaluation that the runs belong to, and its verdicts.
type Job struct {
	Name string `json:"name"`
}
