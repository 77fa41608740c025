package git

import (
	"context"
	"errors"
	"strings"
)

// ErrUnborn is Head's answer before the first commit.
var ErrUnborn = errors.New("HEAD has no commit")

// BranchRef returns the full name of a branch.
func BranchRef(branch string) string { return "refs/heads/" + branch }

// Head returns the current branch, empty if HEAD is detached, and its commit.
func (r *Repo) Head(ctx context.Context) (branch, commit string, err error) {
	out, err := r.run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if exitedWith(err, 128) {
		return "", "", ErrUnborn
	}
	if err != nil {
		return "", "", err
	}
	commit, rest, _ := strings.Cut(out, "\n")
	ref, _, _ := strings.Cut(rest, "\n")
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return branch, commit, nil
	}
	return "", commit, nil
}

// Resolve returns the commit that a revision names, or "" if it names none.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	commit, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// Ref is a ref and what it points to.
type Ref struct {
	Name, ID string
	// Commit is ID, or for a tag the commit that it names; otherwise empty.
	Commit string
}

// Refs lists the refs under the prefixes, sorted by name.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	out, err := r.run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype)"}, prefixes...)...)
	if err != nil {
		return nil, err
	}
	var refs []Ref
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimRight(line, " \n"), " ")
		ref := Ref{Name: fields[0], ID: fields[1]}
		if last := len(fields) - 1; fields[last] == "commit" {
			ref.Commit = fields[last-1]
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// RefUpdate moves, makes or deletes a ref.
type RefUpdate struct {
	Name string
	// To is empty to delete the ref.
	To string
	// From, if set, must be the ref's value now.
	From string
	// New demands that the ref does not exist yet.
	New bool
}

// UpdateRefs makes all the updates or none. The reason goes in the reflog.
func (r *Repo) UpdateRefs(ctx context.Context, reason string, updates ...RefUpdate) error {
	var fields []string
	for _, u := range updates {
		switch {
		case u.New:
			fields = append(fields, "create "+u.Name, u.To)
		case u.To == "":
			fields = append(fields, "delete "+u.Name, u.From)
		default:
			fields = append(fields, "update "+u.Name, u.To, u.From)
		}
	}
	_, err := r.do(ctx, call{
		args:  []string{"update-ref", "--no-deref", "-m", "sandcastle: " + reason, "-z", "--stdin"},
		stdin: terminated(fields, "\x00"),
	})
	return err
}

// MaxBranchName is the longest branch name accepted, in bytes.
const MaxBranchName = 240

// ValidBranch applies the rules of `git check-ref-format --branch`.
func ValidBranch(name string) bool {
	if name == "HEAD" || name == "@" || len(name) > MaxBranchName ||
		strings.HasPrefix(name, "-") || strings.HasSuffix(name, ".") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) }) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || strings.HasPrefix(part, ".") || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

// IsID reports whether text has the form of an object's full id.
func IsID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && IsHex(text)
}

// IsHex reports whether text is made of lower-case hexadecimal digits.
func IsHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
