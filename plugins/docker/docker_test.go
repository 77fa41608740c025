package docker_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
)

func ExampleNew() {
	spec := docker.New(docker.Options{
		UID:    new(0),
		Memory: "4g",
		Mounts: []docker.Mount{{Host: "~/.npm", Sandbox: "~/.npm", ReadOnly: true}},
	})
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: docker {"memory":"4g","mounts":[{"host":"~/.npm","sandbox":"~/.npm","readonly":true}],"uid":0}
}
