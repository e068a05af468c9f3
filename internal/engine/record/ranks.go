package record

import (
	"strconv"

	"github.com/mlior/mlior/result"
)

// SetRanks gives a planned run its rank count, and puts that in its command too. With no
// launcher the command then starts so many ranks, and under one it refuses any other number.
func SetRanks(run *result.Run, ranks int) {
	if run.Ranks = ranks; run.Command != "" {
		run.Command += " --np " + strconv.Itoa(ranks)
	}
}
