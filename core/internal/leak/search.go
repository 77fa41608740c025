package leak

import (
	"errors"
	"io"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
)

const (
	chunk = 256 << 10
	// longestEscape is how many bytes JSON may spend on one.
	longestEscape = 6
)

// search finds where each secret first is, in any spelling that the logs would hide.
type search struct {
	sought []Secret
	found  []hit
	// all finds any that is still sought, in one pass.
	all *redact.Redactor
	// window has a chunk, after as much of the last one as a secret could span.
	window  []byte
	overlap int
}

type hit struct {
	Secret
	file  git.File
	where string
}

func newSearch(secrets []Secret) *search {
	s := &search{sought: slices.Clone(secrets), all: finderOf(secrets...)}
	for _, secret := range secrets {
		s.overlap = max(s.overlap, len(secret.Value)*longestEscape)
	}
	s.window = make([]byte, 2*s.overlap+chunk)
	return s
}

func finderOf(secrets ...Secret) *redact.Redactor {
	values := make([]string, len(secrets))
	for i, secret := range secrets {
		values[i] = secret.Value
	}
	return redact.New(values)
}

func (s *search) in(text string, describe func() hit) {
	if s.all.String(text) == text {
		return
	}
	s.sought = slices.DeleteFunc(s.sought, func(secret Secret) bool {
		there := finderOf(secret).String(text) != text
		if there {
			h := describe()
			h.Secret = secret
			s.found = append(s.found, h)
		}
		return there
	})
	s.all = finderOf(s.sought...)
}

func (s *search) inStream(content io.Reader, describe func() hit) error {
	for filled := 0; ; {
		n, err := content.Read(s.window[filled:])
		if filled += n; err != nil || filled == len(s.window) {
			s.in(string(s.window[:filled]), describe)
			filled = copy(s.window, s.window[max(0, filled-s.overlap):filled])
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
