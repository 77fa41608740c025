package e2b_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/e2b"
)

func ExampleNew() {
	spec := e2b.New(e2b.Options{Template: "my-agent", Allow: []string{"api.anthropic.com"}})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: e2b {"allow":["api.anthropic.com"],"template":"my-agent"}
}
