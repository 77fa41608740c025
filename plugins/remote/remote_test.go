package remote_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/remote"
)

func ExampleNew() {
	spec := remote.New(remote.Options{Endpoint: "https://big.example:7070", Profile: "gpu"})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: remote {"endpoint":"https://big.example:7070","profile":"gpu"}
}
