package cliagent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxModel has room for a cloud's resource name.
const maxModel = 2048

// A name is printable ASCII, and cannot be taken for a flag.
var modelName = regexp.MustCompile(`^[[:alnum:]][[:graph:]]*$`)

// CheckModel accepts a model's name, or none.
func CheckModel(model, example string) error {
	if model != "" && (len(model) > maxModel || !modelName.MatchString(model)) {
		return fmt.Errorf("%.80q is not the name of a model; give one such as %s", model, example)
	}
	return nil
}

// CheckEffort accepts one of the levels, or none.
func CheckEffort(effort string, levels ...string) error {
	if effort != "" && !slices.Contains(levels, effort) {
		return fmt.Errorf("there is no effort %.80q; use one of %s", effort, strings.Join(levels, ", "))
	}
	return nil
}
