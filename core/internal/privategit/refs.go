package privategit

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	headName = "HEAD"

	maxRefsFile  = 64 << 20
	maxRefFile   = 4 << 10
	maxLooseRefs = 100_000
)

// refs maps full names to object ids. It has HEAD, and the stash as "stash@{n}".
type refs map[string]string

// format is the form of git's packed-refs.
func (r refs) format() []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(r)) {
		text = appendRef(text, name, r[name])
	}
	return text
}

func appendRef(text []byte, name, id string) []byte { return append(text, id+" "+name+"\n"...) }

func parseRefs(text []byte) refs {
	parsed := make(refs, bytes.Count(text, []byte("\n")))
	for line := range strings.Lines(string(text)) {
		if id, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " "); ok && git.IsID(id) {
			parsed[name] = id
		}
	}
	return parsed
}

func (r refs) changedFrom(seed refs) refs {
	changed := refs{}
	for name, id := range r {
		if seed[name] != id {
			changed[name] = id
		}
	}
	return changed
}

// readRefs returns the refs as the host gave them, and as they are now.
func (d *Dir) readRefs() (seed, now refs, err error) {
	seedText, err := os.ReadFile(d.file(seedName))
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(d.file(sharedName))
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	if _, err := root.Lstat("reftable"); err == nil {
		return nil, nil, errors.New("the agent moved its refs into a reftable")
	}
	if err := checkSizes(root); err != nil {
		return nil, nil, err
	}

	packed, err := files.Read(root, "packed-refs", maxRefsFile)
	if err != nil && !files.Absent(err) {
		return nil, nil, err
	}
	seed = parseRefs(seedText)
	if _, given, _ := bytes.Cut(seedText, []byte("\n")); bytes.Equal(packed, given) { // as it mostly is
		now = maps.Clone(seed)
		delete(now, headName)
	} else {
		now = parseRefs(packed)
	}
	budget := maxLooseRefs
	if err := now.readLoose(root, "refs", &budget); err != nil {
		return nil, nil, err
	}
	now.readStash(root)
	now.readAbandoned(root)
	head := readRef(root, headName)
	if branch, symbolic := strings.CutPrefix(head, "ref: "); symbolic {
		head = now[branch]
	}
	if git.IsID(head) {
		now[headName] = head
	}
	return seed, now, nil
}

// checkSizes includes the reflogs, since one that is not read hides the commits that only it has.
func checkSizes(root *os.Root) error {
	for _, file := range []struct{ name, cure string }{
		{"packed-refs", "delete some refs"},
		{"logs/" + headName, "run `git reflog expire --expire=now HEAD`"},
		{"logs/refs/stash", "drop some stashes"},
	} {
		if info, err := root.Lstat(file.name); err == nil && info.Size() > maxRefsFile {
			return fmt.Errorf("the agent's %s is above the limit of %d MiB: have it %s", file.name, maxRefsFile>>20, file.cure)
		}
	}
	return nil
}

func (r refs) readLoose(root *os.Root, dir string, budget *int) error {
	entries, err := files.List(root, dir)
	if err != nil && !files.Absent(err) {
		return err
	}
	if *budget -= len(entries); *budget < 0 {
		return fmt.Errorf("the agent's git directory has more than %d loose refs: have it delete some, or run `git pack-refs --all`", maxLooseRefs)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.IsDir() {
			if err := r.readLoose(root, name, budget); err != nil {
				return err
			}
		} else if id := readRef(root, name); git.IsID(id) && git.ValidRef(name) {
			r[name] = id
		}
	}
	return nil
}

// readStash adds the stash's older entries, which only its reflog has.
func (r refs) readStash(root *os.Root) {
	entries := readReflog(root, "refs/stash")
	for i, entry := range entries[:max(0, len(entries)-1)] {
		r[fmt.Sprintf("stash@{%d}", len(entries)-1-i)] = entry.id
	}
}

// readAbandoned adds each commit that the agent made with HEAD detached, and then
// switched away from.
func (r refs) readAbandoned(root *os.Root) {
	entries := readReflog(root, headName)
	for i := 1; i < len(entries); i++ {
		if left := entries[i-1]; strings.HasPrefix(left.message, "commit") && strings.HasPrefix(entries[i].message, "checkout: moving from "+left.id) {
			r[fmt.Sprintf("DETACHED %d", i)] = left.id
		}
	}
}

// madeByAgent returns the commits that the agent's git says that it made.
func (d *Dir) madeByAgent() map[string]bool {
	made := map[string]bool{}
	root, err := os.OpenRoot(d.file(sharedName))
	if err != nil {
		return made
	}
	defer root.Close()
	for _, entry := range readReflog(root, headName) {
		if strings.HasPrefix(entry.message, "commit") {
			made[entry.id] = true
		}
	}
	return made
}

type reflogEntry struct{ id, message string }

// readReflog returns a ref's history, oldest first, if it has one.
func readReflog(root *os.Root, ref string) []reflogEntry {
	log, _ := files.Read(root, "logs/"+ref, maxRefsFile)
	var entries []reflogEntry
	for line := range strings.Lines(string(log)) {
		facts, message, _ := strings.Cut(line, "\t")
		if fields := strings.SplitN(facts, " ", 3); len(fields) == 3 && git.IsID(fields[1]) {
			entries = append(entries, reflogEntry{fields[1], message})
		}
	}
	return entries
}

// readRef gives "" for what git would take for a broken ref.
func readRef(root *os.Root, name string) string {
	text, _ := files.Read(root, name, maxRefFile)
	return strings.TrimSpace(string(text))
}

// OnRef returns the ref that the agent has checked out, or "" if it is detached.
func (d *Dir) OnRef() string {
	head, _ := files.ReadIn(d.file(sharedName), headName, maxRefFile)
	if ref, symbolic := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "); symbolic {
		return ref
	}
	return ""
}
