// Package conformance holds a provider to the plugin protocol. It starts the
// plugin's binary and speaks gRPC to it, so the plugin may be in any language.
//
//	func TestConformance(t *testing.T) {
//		conformance.Test(t, conformance.Subject{Plugin: "bin/sandcastle-plugin-mine", Provider: "mine"})
//	}
package conformance

import (
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/conformance"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Subject is the provider to test, and how it is set up.
type Subject struct {
	// Plugin is the path of the plugin's binary.
	Plugin string
	// Provider is the name of one of its sandbox or agent providers.
	Provider string
	Options  sdk.Options
	// HostEnv, unless it is nil, is where the provider's host variables come from in
	// place of this process's environment, so that tests can be parallel.
	HostEnv map[string]string
	// Repository is the checkout that relative host paths in Options start from.
	Repository string
	// Patience is how long one case may take, apart from making and destroying
	// sandboxes. Zero is three minutes.
	Patience time.Duration
}

// Test runs each case for the subject's kind of provider as a subtest, one at a
// time, and skips those for a capability that it does not declare. It destroys
// every sandbox that it makes.
func Test(t *testing.T, subject Subject) {
	t.Helper()
	suite, err := conformance.Open(t.Context(), conformance.Subject(subject))
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := suite.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}()
	for _, c := range suite.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			switch outcome := suite.Run(t.Context(), c); outcome.Status {
			case conformance.Skipped:
				t.Skip(outcome.Why)
			case conformance.Failed:
				t.Error(outcome.Why)
			}
		})
	}
}
