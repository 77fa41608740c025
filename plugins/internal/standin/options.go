package standin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// WantRefused fails the test unless the error for each set of options has its key in it.
func WantRefused[O any](t *testing.T, validate func(sdk.Config[O]) ([]string, error), byPhrase map[string]O) {
	t.Helper()
	for want, options := range byPhrase {
		if _, err := validate(sdk.Config[O]{Options: options}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v; want %q", options, err, want)
		}
	}
}

// WantPowers fails the test unless the options are accepted with just these powers.
func WantPowers[O any](t *testing.T, validate func(sdk.Config[O]) ([]string, error), options O, want ...string) {
	t.Helper()
	if got, err := validate(sdk.Config[O]{Options: options}); err != nil || !slices.Equal(got, want) {
		t.Errorf("%+v: got %q, %v; want %q", options, got, err, want)
	}
}
