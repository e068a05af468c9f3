package striping_test

import (
	"errors"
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

func ExampleCreate() {
	const path = "/dev/shm/shared.dat" // name a new file on Lustre or BeeGFS
	asked := striping.Layout{Components: []striping.Component{{Count: 16, StripeBytes: 4 << 20}}}
	if err := striping.Create(path, asked); errors.Is(err, striping.ErrNoStriping) {
		fmt.Println("this file system cannot give", asked)
		return
	} else if err != nil {
		log.Fatal(err)
	}
	got, err := striping.Get(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the file has", got.Components[0].Count, "stripes")
	// Output: this file system cannot give -c 16 -S 4M
}
