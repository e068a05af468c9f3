package striping_test

import (
	"fmt"
	"log"

	"github.com/mlior/mlior/striping"
)

func Example() {
	layout, err := striping.Parse("-E 1G -c 1 -S 1M -E eof -c -1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(layout)
	fmt.Println(len(layout.Components), "components")
	// Output:
	// -E 1G -c 1 -S 1M -E -1 -c -1 -S 1M
	// 2 components
}

func ExampleFileSystem_Create() {
	const path = "/lustre/scratch/shared.dat"
	asked := striping.Layout{Components: []striping.Component{{Count: 16, StripeBytes: 4 << 20}}}
	system, err := striping.Probe("/lustre/scratch")
	if err != nil {
		log.Fatal(err)
	}
	if err := system.Create(path, asked); err != nil {
		log.Fatal(err)
	}
	got, err := system.Get(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(system.Differences(asked, got))
}
