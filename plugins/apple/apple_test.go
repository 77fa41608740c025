package apple_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/apple"
)

func ExampleNew() {
	spec := apple.New(apple.Options{CPUs: 6, Mounts: []apple.Mount{{Host: "~/.npm", Sandbox: "~/.npm"}}})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: apple {"cpus":6,"mounts":[{"host":"~/.npm","sandbox":"~/.npm"}]}
}
