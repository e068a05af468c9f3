package figures_test

import (
	"testing"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/figures"
)

func TestMLPerfSizesAreThoseOfTheBuiltinModels(t *testing.T) {
	for name, want := range figures.MLPerfBytes {
		config, err := checkpoint.Parse([]string{"--model", name})
		if err != nil {
			t.Fatal(err)
		}
		if runs, err := config.Plan(8); err != nil || float64(runs[0].Plan.Bytes) != want {
			t.Errorf("%s is not %.0f bytes: %v", name, want, err)
		}
	}
}
