package daytona_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/daytona"
)

func ExampleNew() {
	spec := daytona.New(daytona.Options{Image: "node:24", Memory: "4g"})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: daytona {"image":"node:24","memory":"4g"}
}
