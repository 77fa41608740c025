// Package leak finds the values of secrets in commits.
package leak

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// Secret is a value that no commit may bring. Name is its variable, if that is known.
type Secret struct{ Name, Value string }

// Leak is where a secret was first committed. It holds no secret's value.
type Leak struct {
	Name, Commit string
	// Where is a file, a file's name, or the commit's own text.
	Where string
}

func (l *Leak) String() string {
	return fmt.Sprintf("the commit %.10s has the value of %s in %s", l.Commit, cmp.Or(l.Name, "a secret"), l.Where)
}

// Reason also says what to do, for commits that were meant for target.
func (l *Leak) Reason(target string) string {
	return fmt.Sprintf("%s: rewrite the commits without it, or if it is no secret, commit it to %s yourself, as under [env] in .sandcastle/config.toml", l, target)
}

// Find looks in all the commits that tip has and base has not. It returns nil if they
// have no secret but those that are in base's files already.
func Find(ctx context.Context, repo *git.Repo, secrets []Secret, base, tip string) (*Leak, error) {
	if len(secrets) == 0 {
		return nil, nil
	}
	commits, err := repo.Commits(ctx, git.Range{Tips: []string{tip}, Known: []string{base}})
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	written, err := repo.Written(ctx, commits)
	if err != nil {
		return nil, err
	}
	inNew := newSearch(secrets)
	hide := inNew.all
	if err := inNew.through(ctx, repo, written, commits); err != nil || len(inNew.found) == 0 {
		return nil, err
	}
	fresh, err := absentFrom(ctx, repo, base, inNew.found)
	if err != nil || len(fresh) == 0 {
		return nil, err
	}
	return &Leak{Name: fresh[0].Name, Commit: fresh[0].file.Commit, Where: hide.String(fresh[0].where)}, nil
}

// absentFrom returns the hits whose values a commit's files do not have.
func absentFrom(ctx context.Context, repo *git.Repo, commit string, hits []hit) ([]hit, error) {
	files, err := repo.Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	var secrets []Secret
	// An old value is most often in the very file that was edited, so those are read first.
	order := map[string]int{}
	for _, h := range hits {
		secrets, order[h.file.Path] = append(secrets, h.Secret), -1
	}
	slices.SortStableFunc(files, func(a, b git.File) int { return cmp.Compare(order[a.Path], order[b.Path]) })
	inOld := newSearch(secrets)
	err = inOld.through(ctx, repo, files, nil)
	return slices.DeleteFunc(hits, func(h hit) bool {
		return slices.ContainsFunc(inOld.found, func(old hit) bool { return old.Value == h.Value })
	}), err
}

// through searches files, their names, and the text of commits.
func (s *search) through(ctx context.Context, repo *git.Repo, files []git.File, commits []string) error {
	var ids []string
	objects := map[string]git.File{}
	for _, file := range files {
		s.in(file.Path, func() hit { return hit{file: file, where: "the name of " + file.Path} })
		if _, listed := objects[file.Blob]; !listed && file.Blob != "" {
			ids, objects[file.Blob] = append(ids, file.Blob), file
		}
	}
	return repo.ReadObjects(ctx, append(ids, commits...), func(id string, content io.Reader) (bool, error) {
		err := s.inStream(content, func() hit {
			if file, isFile := objects[id]; isFile {
				return hit{file: file, where: file.Path}
			}
			return hit{file: git.File{Commit: id}, where: "its message or author"}
		})
		return len(s.sought) > 0, err
	})
}
