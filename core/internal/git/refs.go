package git

import (
	"context"
	"errors"
	"io"
	"strings"
)

// ErrUnborn is Head's answer before the first commit.
var ErrUnborn = errors.New("HEAD has no commit")

const branchPrefix = "refs/heads/"

// BranchRef returns the full name of a branch.
func BranchRef(branch string) string { return branchPrefix + branch }

// looseBranch returns a branch's commit if that is in a file of its own, as it is for one
// that has lately moved. Reading it saves starting git, which knows every other case.
func (r *Repo) looseBranch(branch string) string {
	if !ValidBranch(branch) {
		return ""
	}
	if id := firstLine(r.CommonDir, BranchRef(branch)); IsID(id) {
		return id
	}
	return ""
}

// Head returns the current branch, empty if HEAD is detached, and its commit.
func (r *Repo) Head(ctx context.Context) (branch, commit string, err error) {
	if branch, on := strings.CutPrefix(firstLine(r.GitDir, "HEAD"), "ref: "+branchPrefix); on {
		if commit = r.looseBranch(branch); commit != "" {
			return branch, commit, nil
		}
	}
	out, err := r.run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if exitedWith(err, 128) {
		return "", "", ErrUnborn
	}
	if err != nil {
		return "", "", err
	}
	commit, rest, _ := strings.Cut(out, "\n")
	ref, _, _ := strings.Cut(rest, "\n")
	if branch, ok := strings.CutPrefix(ref, branchPrefix); ok {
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

// Tip is Resolve for the full name of a branch, or HEAD. It is quicker, as it need not
// check that the repository has the commit.
func (r *Repo) Tip(ctx context.Context, ref string) (string, error) {
	if branch, ok := strings.CutPrefix(ref, branchPrefix); ok {
		if commit := r.looseBranch(branch); commit != "" {
			return commit, nil
		}
	}
	return r.Resolve(ctx, ref)
}

// Ref is a ref and what it points to.
type Ref struct {
	Name, ID string
	// Commit is ID, or for a tag the commit that it leads to; otherwise empty.
	Commit string
}

// Refs lists the refs under the prefixes, sorted by name.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	// Asked what tags lead to, for-each-ref would read every commit as well.
	out, err := r.run(ctx, append([]string{"for-each-ref", "--format=%(objecttype) %(objectname) %(refname)"}, prefixes...)...)
	if err != nil || out == "" {
		return nil, err
	}
	refs := make([]Ref, strings.Count(out, "\n")+1)
	var tags []*Ref
	var ids []string
	for i, line := range strings.Split(out, "\n") {
		ref := &refs[i]
		kind, rest, _ := strings.Cut(line, " ")
		switch ref.ID, ref.Name, _ = strings.Cut(rest, " "); kind {
		case "commit":
			ref.Commit = ref.ID
		case "tag":
			tags, ids = append(tags, ref), append(ids, ref.ID)
		}
	}
	return refs, r.peel(ctx, tags, ids)
}

// peel sets the Commit of those refs whose tag, which has the same place in ids, leads to one.
func (r *Repo) peel(ctx context.Context, tags []*Ref, ids []string) error {
	if len(tags) == 0 {
		return nil
	}
	var nested []*Ref
	var inner []string
	start := make([]byte, len("object \ntype commit\n")+len(ids[0]))
	err := r.ReadObjects(ctx, ids, func(_ string, content io.Reader) (bool, error) {
		n, _ := io.ReadFull(content, start) // A tag that is shorter names nothing.
		switch id, kind, _ := strings.Cut(strings.TrimPrefix(string(start[:n]), "object "), "\ntype "); {
		case kind == "commit\n":
			tags[0].Commit = id
		case strings.HasPrefix(kind, "tag\n"):
			nested, inner = append(nested, tags[0]), append(inner, id)
		}
		tags = tags[1:]
		return true, nil
	})
	if err != nil {
		return err
	}
	return r.peel(ctx, nested, inner)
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
	return name != "HEAD" && name != "@" && len(name) <= MaxBranchName && !strings.HasPrefix(name, "-") && ValidRef(name)
}

// ValidRef reports whether git takes name for a ref's.
func ValidRef(name string) bool {
	if strings.HasSuffix(name, ".") || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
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
