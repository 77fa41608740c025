package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// WriteBlob stores text, and returns its id.
func (r *Repo) WriteBlob(ctx context.Context, text string) (string, error) {
	return r.do(ctx, call{args: []string{"hash-object", "-w", "--stdin"}, stdin: strings.NewReader(text)})
}

// RefContents returns the content of the object at each ref that matches a pattern.
func (r *Repo) RefContents(ctx context.Context, pattern string) (map[string]string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(refname) %(raw:size) %(raw)", pattern)
	if err != nil {
		return nil, err
	}
	contents := map[string]string{}
	for out != "" {
		ref, rest, _ := strings.Cut(out, " ")
		length, rest, _ := strings.Cut(rest, " ")
		size, err := strconv.Atoi(length)
		if err != nil || size > len(rest) {
			return nil, fmt.Errorf("git for-each-ref: cannot read %s", ref)
		}
		contents[ref], out = rest[:size], strings.TrimPrefix(rest[size:], "\n")
	}
	return contents, nil
}
