package vercel_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/vercel"
)

func ExampleNew() {
	spec := vercel.New(vercel.Options{CPUs: 4, Allow: []string{"api.anthropic.com"}})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: vercel {"allow":["api.anthropic.com"],"cpus":4}
}
