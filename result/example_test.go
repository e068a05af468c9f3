package result_test

import (
	"fmt"
	"log"

	"github.com/mlior/mlior/result"
)

func ExampleReadFile() {
	file, err := result.ReadFile("testdata/v1-ior.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, phase := range file.Runs[0].Phases {
		fmt.Println(phase.Name, phase.Bytes, "bytes; cached:", phase.Has(result.CachedRead))
	}
	// Output:
	// write 4194304 bytes; cached: false
	// read 4194304 bytes; cached: true
}
