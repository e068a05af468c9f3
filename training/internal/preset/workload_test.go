package preset

import (
	"math"
	"testing"
	"time"
)

func TestUtilisationFollowsTheRules(t *testing.T) {
	// Five steps of batch 4 and 1 s, after waits of 3, 0, 0.5, 0 and 0.5 s.
	timing := Timing{Samples: 20, Total: 9 * time.Second, First: 4 * time.Second, Compute: 4 * time.Second}
	if percent, defined := timing.Utilisation(); !defined || percent != 80 {
		t.Errorf("utilisation is %v, %v; want 80", percent, defined)
	}
	if rate := timing.SamplesPerSecond(); math.Abs(rate-2.222) > 0.001 {
		t.Errorf("%v samples/s, want 2.222", rate)
	}
	if _, defined := (Timing{Samples: 4, Total: time.Second, First: time.Second}).Utilisation(); defined {
		t.Error("one step has a utilisation")
	}
}

func TestPresetsAskForThePublishedRates(t *testing.T) {
	for name, mibPerSecond := range map[string][3]float64{
		"unet3d": {411, 1539, 3030}, "resnet50": {36, 101, 195}, "cosmoflow": {288, 490, 771},
		"bert": {0.118, 0.118, 0.118}, "dlrm": {4.86, 4.86, 4.86},
	} {
		w, _ := Find(name)
		for i, accelerator := range AcceleratorNames() {
			step := w.Accelerator(accelerator)
			got := float64(step.Batch*w.Shape.SampleBytes) / step.Compute.Seconds() / (1 << 20)
			if math.Abs(got/mibPerSecond[i]-1) > 0.005 {
				t.Errorf("%s on %s needs %.3f MiB/s, want %v", name, accelerator, got, mibPerSecond[i])
			}
		}
	}
}

func TestLeastFiles(t *testing.T) {
	for name, want := range map[string]int64{"unet3d": 28000, "resnet50": 9581, "cosmoflow": 485909} {
		w, _ := Find(name)
		got := MinFiles(256<<30, 8, w.Accelerator("h100").Batch, w.Shape.SamplesPerFile, float64(w.Shape.SampleBytes))
		if got != want {
			t.Errorf("%s needs %d files, want %d", name, got, want)
		}
	}
}

func TestScaleKeepsItsShareAndEnoughSteps(t *testing.T) {
	for _, name := range Names() {
		w, _ := Find(name)
		batch := w.Accelerator("h100").Batch
		for _, share := range []float64{3, 0.5, 0.01, 1e-3, 1e-5} {
			got := w.Shape.Scale(share, batch, Held{})
			if ratio := got.Bytes() / w.Shape.Bytes() / share; math.Abs(ratio-1) > 0.12 {
				t.Errorf("%s at %v is %+v: %.2f times the share", name, share, got, ratio)
			}
			if Steps(got.Samples(), batch, 4) < 2 {
				t.Errorf("%s at %v is %+v: under 2 steps on 4 ranks", name, share, got)
			}
			if share >= 0.5 && got.SampleBytes != w.Shape.SampleBytes {
				t.Errorf("%s at %v changed its samples needlessly: %+v", name, share, got)
			}
		}
	}
}

func TestScaleTakesFewerFilesBeforeItShrinksSamples(t *testing.T) {
	w, _ := Find("resnet50")
	if got := w.Shape.Scale(0.003, 400, Held{SamplesPerFile: true}); got != (Shape{Files: 4, SamplesPerFile: 1251, SampleBytes: 114_660}) {
		t.Errorf("got %+v, want 4 whole files of the real samples", got)
	}
}
