package kubernetes_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/kubernetes"
)

func ExampleNew() {
	spec := kubernetes.New(kubernetes.Options{Image: "registry.example/agent:1", Namespace: "agents", Memory: "4g"})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: kubernetes {"image":"registry.example/agent:1","memory":"4g","namespace":"agents"}
}
