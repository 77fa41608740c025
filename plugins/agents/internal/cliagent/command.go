package cliagent

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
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

// Shell runs a script under `set -eu`. The arguments are its $1, $2 and so on,
// so that no path or id is ever read as shell syntax.
func Shell(script string, args ...string) sdk.Command {
	return sdk.Command{Argv: append([]string{"sh", "-euc", script, "sh"}, args...)}
}

// NewUUID returns a random UUID, of version 4.
func NewUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
