package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/internal/reference"
	"github.com/sandcastle-go/sandcastle/core/internal/registry"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// ReferenceProblem is why a reference cannot be honoured.
type ReferenceProblem string

// The problems. All but ReferenceGone are the cause of a [RefusedError].
const (
	// ReferenceCorrupt is no reference, or one of a later version.
	ReferenceCorrupt ReferenceProblem = "corrupt"
	// ReferenceOtherScope was made in another scope than the caller's.
	ReferenceOtherScope ReferenceProblem = "other-scope"
	// ReferenceOtherProvider is of another provider than the one that the caller chose.
	ReferenceOtherProvider ReferenceProblem = "other-provider"
	// ReferenceGone names a sandbox that no longer exists.
	ReferenceGone ReferenceProblem = "gone"
)

// ReferenceError is a reference that leads to no sandbox. Whether to make another
// in its place is for the caller to decide.
type ReferenceError struct {
	Problem ReferenceProblem
	Err     error
}

func (e *ReferenceError) Error() string { return e.Err.Error() }
func (e *ReferenceError) Unwrap() error { return e.Err }

func refuseReference(problem ReferenceProblem, err error) error {
	return refusal.Of(&ReferenceError{Problem: problem, Err: err})
}

func referenceTo(record registry.Record) string {
	if record.Local {
		record.Handle = nil
	}
	return reference.New(record.Provider, record.ID, record.Handle, record.Scope).String()
}

// follow finds out which sandbox the reference names, and whether it is recorded.
func (a *acquisition) follow() error {
	ref, err := reference.Parse(a.Reference)
	if err != nil {
		return refuseReference(ReferenceCorrupt, fmt.Errorf("the sandbox's reference is corrupt: %w; give it just as it was stored", err))
	}
	a.record = registry.Record{ID: ref.ID, Provider: ref.Provider, Handle: ref.Handle, Scope: a.Scope}
	record, err := registry.Get(ref.ID)
	a.recorded = err == nil
	if !ref.In(a.Scope) || a.recorded && record.Scope != a.Scope {
		return refuseReference(ReferenceOtherScope, errors.New("the sandbox's reference is from another scope: give the scope that it was made in"))
	}
	if a.recorded {
		a.record = record
	} else if errors.Is(err, registry.ErrNotFound) {
		err = nil
	}
	return cmp.Or(a.checkProvider(ref.Provider), a.checkProvider(a.Sandbox.Name), err)
}

func (a *acquisition) checkProvider(chosen string) error {
	if chosen == "" || chosen == a.record.Provider {
		return nil
	}
	return refuseReference(ReferenceOtherProvider,
		fmt.Errorf("the sandbox %s is of the provider %s, not %.64q: choose that one, or none", a.record.ID, a.record.Provider, chosen))
}

func (a *acquisition) gone(cause error) error {
	err := fmt.Errorf("the sandbox %s is gone: %w", a.record.ID, cause)
	if a.recorded {
		err = fmt.Errorf("%w; forget it with `sandcastle sandbox rm %s`", err, a.record.ID)
	}
	return &ReferenceError{Problem: ReferenceGone, Err: err}
}

// blame gives its type to a provider's answer about a sandbox that should exist.
func (a *acquisition) blame(err error) error {
	if pluginhost.Class(err) == sdk.FailureGone {
		return a.gone(err)
	} else if err != nil {
		return &SandboxError{Sandbox: a.record.Provider, Err: err}
	}
	return nil
}
