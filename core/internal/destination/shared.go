package destination

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/landed"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// shared is one branch that all tasks land on.
type shared struct {
	checkout
	name string
	// found is where the branch stood, if it existed, and base where the work begins.
	found, base string
	// remote is nil unless the branch is pushed. The lock on pushes guards pushed.
	remote *remote
	pushed string

	mu sync.Mutex
	// landed has the merge commits that lead to searched.
	landed   map[string]string
	searched string
}

func inTheWay(branch string) bool {
	return slices.ContainsFunc([]string{"sandcastle/task/", "sandcastle/tmp/", pullRequestPrefix}, func(own string) bool {
		return strings.HasPrefix(own, branch+"/") || strings.HasPrefix(branch, own)
	})
}

func openShared(ctx context.Context, c checkout) (s *shared, err error) {
	s = &shared{checkout: c, name: cmp.Or(c.Into, Default), landed: map[string]string{}}
	if s.found, err = s.repo.Resolve(ctx, git.BranchRef(s.name)); err != nil {
		return nil, err
	}
	inUse, err := s.repo.CheckoutOf(ctx, s.name)
	if err != nil {
		return nil, err
	}
	s.base = cmp.Or(s.found, s.head)
	// Ours follows the user's for as long as it has nothing of its own.
	if s.name == Default && inUse == nil {
		if taken, err := s.repo.Contains(ctx, s.head, s.base); err != nil {
			return nil, err
		} else if taken {
			s.base = s.head
		}
	}
	if s.Push {
		if err := s.followRemote(ctx, inUse == nil); err != nil {
			return nil, err
		}
	}
	return s, s.warnOfLag(ctx)
}

// followRemote has the work begin at a commit that can be pushed.
func (s *shared) followRemote(ctx context.Context, movable bool) (err error) {
	if s.remote, err = remoteFor(s.checkout, s.name); err != nil {
		return err
	}
	tips, err := s.remote.fetch(ctx, s.name)
	if s.pushed = tips[s.name]; err != nil || s.pushed == "" {
		return err
	}
	if ahead, err := s.repo.Contains(ctx, s.base, s.pushed); err != nil || ahead {
		return err
	}
	behind, err := s.repo.Contains(ctx, s.pushed, cmp.Or(s.found, s.pushed))
	if err == nil && (!behind || !movable) {
		return refusal.Errorf("%s/%s has commits that your %[2]s lacks, so that could not be pushed: pull them first", s.remote.name, s.name)
	}
	s.base = s.pushed
	return err
}

func (s *shared) warnOfLag(ctx context.Context) error {
	if s.name != Default || s.branch == "" {
		return nil
	}
	upToDate, err := s.repo.Contains(ctx, s.base, s.head)
	if err == nil && !upToDate {
		s.Warn(fmt.Sprintf("%s has commits that %s lacks, and the tasks will not see them: merge %[1]s into it, or if you have taken its work, delete it", s.branch, s.name))
	}
	return err
}

func (s *shared) Start() (branch, commit string) { return s.name, s.base }

func (s *shared) Make(ctx context.Context) error {
	if s.found == s.base {
		return nil
	}
	ref := git.BranchRef(s.name)
	err := s.repo.UpdateRefs(ctx, "work", git.RefUpdate{Name: ref, From: s.found, To: s.base, New: s.found == ""})
	if !git.Declined(err) {
		return err
	}
	if now, _ := s.repo.Resolve(ctx, ref); now != "" && now != s.found {
		return nil // Another work came first.
	}
	return refusal.Errorf("the branch %s cannot be made: no branch may be named like a folder of another, so rename the one that git names (%w)", s.name, err)
}

func (s *shared) Landed(ctx context.Context, task Task) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tip, err := s.tip(ctx)
	if err != nil || tip == s.searched {
		return s.landed[task.Branch], err
	}
	found, err := landed.Find(ctx, s.repo, tip, s.searched, s.isOpen)
	if err != nil {
		return "", err
	}
	maps.Copy(s.landed, found)
	s.searched = tip
	return s.landed[task.Branch], nil
}

// tip is where the branch is, or will be once it is made.
func (s *shared) tip(ctx context.Context) (string, error) {
	tip, err := s.repo.Resolve(ctx, git.BranchRef(s.name))
	if tip == s.found {
		tip = s.base
	}
	return cmp.Or(tip, s.base), err
}

func (s *shared) Aim(context.Context, Task) (string, error) { return s.name, nil }
func (s *shared) Forget(context.Context, Task) error        { return nil }

func (s *shared) Deliver(ctx context.Context, _ Task, commit string) (Delivery, error) {
	if s.remote == nil {
		return Delivery{}, nil
	}
	// Or a push of an older tip could arrive last, and be refused.
	turn, err := lock.Wait(ctx, s.repo.StatePath("push.lock"))
	if err != nil {
		return Delivery{}, err
	}
	defer turn.Release()
	if s.pushed != "" {
		if has, err := s.repo.Contains(ctx, s.pushed, commit); err != nil || has {
			return Delivery{}, err
		}
	}
	tip, err := s.tip(ctx)
	if err != nil {
		return Delivery{}, err
	}
	if has, err := s.repo.Contains(ctx, tip, commit); err != nil || !has {
		return Delivery{}, cmp.Or(err, fmt.Errorf("%s no longer has %.10s", s.name, commit))
	}
	if err := s.remote.push(ctx, cmp.Or(s.pushed, s.head), tip, s.name); err != nil {
		return Delivery{}, err
	}
	s.pushed = tip
	return Delivery{}, nil
}
