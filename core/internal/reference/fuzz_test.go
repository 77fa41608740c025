package reference

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core/internal/registry"
)

func FuzzReference(f *testing.F) {
	f.Add("e2b", "a1", []byte("a\x00handle"), "scope", uint16(9), "A")
	f.Add("", "../up", []byte(nil), "", uint16(0), "sbx2_")
	f.Fuzz(func(t *testing.T, provider, id string, handle []byte, scope string, at uint16, inserted string) {
		text := New(provider, id, handle, scope).String()
		got, err := Parse(text)
		if err == nil && !registry.ValidID(got.ID) {
			t.Errorf("%q would be a folder's name", got.ID)
		}
		if provider == "" || strings.ContainsRune(provider, 0) || !registry.ValidID(id) || len(text) > maxLength {
			return
		}
		if err != nil || got.Provider != provider || got.ID != id || !bytes.Equal(got.Handle, handle) || !got.In(scope) || got.In(scope+"x") {
			t.Errorf("it was read back as %+v, %v", got, err)
		}
		cut := int(at) % len(text)
		if changed, err := Parse(text[:cut] + inserted + text[cut+1:]); err == nil && changed.String() != text {
			t.Errorf("%s has become %s", text, changed)
		}
	})
}
