package conformance

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"
)

const pollInterval = 200 * time.Millisecond

// during says what was being done when err, which may be nil, came.
func during(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// quote shows the start of text that may be long or binary.
func quote(text string) string {
	const shown = 300
	if len(text) > shown {
		return fmt.Sprintf("%#q… (%d bytes)", text[:shown], len(text))
	}
	return fmt.Sprintf("%#q", text)
}

// same says where got first differs from want, if it does.
func same(what, got, want string) error {
	if got == want {
		return nil
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if at < 100 {
		return fmt.Errorf("%s was %s; want %s", what, quote(got), quote(want))
	}
	return fmt.Errorf("%s had %d bytes of %d, and from byte %d was %.20q; want %.20q", what, len(got), len(want), at, got[at:], want[at:])
}

// eventually tries until it succeeds, and otherwise gives its last error.
func eventually(ctx context.Context, try func() error) error {
	err := try()
	for err != nil {
		if cause := pause(ctx, pollInterval); cause != nil {
			return fmt.Errorf("%w (%w)", err, cause)
		}
		if latest := try(); latest == nil || ctx.Err() == nil {
			err = latest
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unique returns a word that is fit for a sandbox's id and a file's name.
func unique() string { return "conformance-" + strings.ToLower(rand.Text()[:16]) }

// noise returns bytes of every value, the same each time, that do not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return string(data)
}
