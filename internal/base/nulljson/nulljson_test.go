package nulljson

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMarshal(t *testing.T) {
	type entry struct {
		Text  string   `json:"text"`
		Count int      `json:"count"`
		Size  int      `json:"size" zero:"null"`
		Rate  *float64 `json:"rate"`
		List  []int    `json:"list"`
	}
	got, err := Marshal(&struct {
		Began   time.Time `json:"began"`
		Entries []entry   `json:"entries"`
	}{time.Unix(0, 0).UTC(), []entry{{Rate: new(math.NaN())}, {`>= "a"`, 1, 2, new(0.0), []int{3, 4}}}})
	want := `{
 "began": "1970-01-01T00:00:00Z",
 "entries": [
  {
   "text": null,
   "count": 0,
   "size": null,
   "rate": null,
   "list": []
  },
  {
   "text": ">= \"a\"",
   "count": 1,
   "size": 2,
   "rate": 0,
   "list": [3,4]
  }
 ]
}
`
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
