// Package reference writes and reads the text by which a sandbox is found again.
package reference

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/registry"
)

const (
	prefix = "sbx1_"
	// maxLength is far above any handle.
	maxLength = 64 << 10
	sumSize   = 8
	scopeSize = 16
)

var (
	encoding   = base64.RawURLEncoding.Strict()
	anyVersion = regexp.MustCompile(`^sbx\d{1,4}_`)
)

// Reference names a sandbox. Its text is the prefix and then, in base64, the scope's
// hash, the provider and the id with a NUL after each, the handle, and a checksum.
type Reference struct {
	Provider, ID string
	// Handle is left out for a sandbox that only its own machine can reach.
	Handle []byte
	scope  [scopeSize]byte
}

// New returns a reference that is bound to a scope, and does not give it away.
func New(provider, id string, handle []byte, scope string) Reference {
	return Reference{Provider: provider, ID: id, Handle: handle, scope: hash(scope)}
}

func hash(scope string) [scopeSize]byte {
	sum := sha256.Sum256([]byte("sandcastle scope\x00" + scope))
	return [scopeSize]byte(sum[:scopeSize])
}

// In reports whether the reference was made for this scope.
func (r Reference) In(scope string) bool { return r.scope == hash(scope) }

func (r Reference) String() string {
	body := bytes.Join([][]byte{append(r.scope[:], r.Provider...), []byte(r.ID), r.Handle}, []byte{0})
	sum := sha256.Sum256(body)
	return prefix + encoding.EncodeToString(append(body, sum[:sumSize]...))
}

// Resembles reports whether text is meant as a reference, of whatever version.
func Resembles(text string) bool { return anyVersion.MatchString(strings.TrimSpace(text)) }

// Parse reads a reference, with any spaces around it. Its error quotes none of it.
func Parse(text string) (Reference, error) {
	encoded, known := strings.CutPrefix(strings.TrimSpace(text), prefix)
	switch {
	case len(text) > maxLength:
		return Reference{}, fmt.Errorf("it is longer than the limit of %d KiB", maxLength>>10)
	case !known && Resembles(text):
		return Reference{}, errors.New("it is of a version that this Sandcastle does not read")
	case !known:
		return Reference{}, errors.New("it does not start with " + prefix)
	}
	damaged := errors.New("it has been cut or changed")
	data, err := encoding.DecodeString(encoded)
	if err != nil || len(data) < scopeSize+sumSize {
		return Reference{}, damaged
	}
	body := data[:len(data)-sumSize]
	sum, fields := sha256.Sum256(body), bytes.SplitN(body[scopeSize:], []byte{0}, 3)
	if !bytes.HasSuffix(data, sum[:sumSize]) || len(fields) < 3 || len(fields[0]) == 0 || !registry.ValidID(string(fields[1])) {
		return Reference{}, damaged
	}
	return Reference{Provider: string(fields[0]), ID: string(fields[1]), Handle: fields[2], scope: [scopeSize]byte(body[:scopeSize])}, nil
}
