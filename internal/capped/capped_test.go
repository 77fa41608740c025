package capped

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestTheLimitIsAllowedAndNothingAfterIt(t *testing.T) {
	var out strings.Builder
	w := &Writer{To: &out, Limit: 3, Err: errors.New("too much")}
	for _, write := range []struct {
		text string
		want error
	}{{"ab", nil}, {"c", nil}, {"d", w.Err}, {"", w.Err}} {
		if _, err := io.WriteString(w, write.text); !errors.Is(err, write.want) {
			t.Errorf("%q: got %v, want %v", write.text, err, write.want)
		}
	}
	if out.String() != "abc" {
		t.Errorf("got %q", out.String())
	}
}
