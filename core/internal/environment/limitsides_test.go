package environment

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnAllVariables(t *testing.T) {
	bothsides.Refused(t, maxTotal, func(n int) error {
		vars := Vars{}
		for _, name := range "ABCDEFGHIJ" {
			vars[string(name)] = strings.Repeat("x", 100<<10-1)
		}
		vars["Z"] = strings.Repeat("x", n-1000<<10-1)
		return vars.Check()
	}, "1 MiB", "as files")
}
