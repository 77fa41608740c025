package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sandcastle-go/sandcastle/core/internal/reference"
	"github.com/sandcastle-go/sandcastle/core/internal/registry"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// SandboxState is the provider's own word for how a sandbox stands, such as "running", or
// one of the constants.
type SandboxState string

const (
	// SandboxReady can be connected to.
	SandboxReady SandboxState = "ready"
	// SandboxGone has a record and nothing else.
	SandboxGone SandboxState = "gone"
	// SandboxUnknown could not be asked about.
	SandboxUnknown SandboxState = "unknown"
)

// askedAtOnce is how many sandboxes are asked about side by side.
const askedAtOnce = 8

// SandboxEntry describes a detached sandbox, or another that a provider has.
type SandboxEntry struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	Provider string `json:"provider"`
	// Reference works in Scope.
	Reference string       `json:"reference"`
	Scope     string       `json:"scope,omitempty"`
	State     SandboxState `json:"state,omitempty"`
	// Recorded is false for one that only its provider knows of: a run's, or a stray.
	Recorded bool `json:"recorded"`
	// Note says why Sandcastle kept it, if it did.
	Note      string    `json:"note,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// EndsAt is zero if it has no end, or that is not known.
	EndsAt time.Time `json:"endsAt,omitzero"`
}

func entryOf(r registry.Record, recorded bool) SandboxEntry {
	return SandboxEntry{
		ID: r.ID, Name: r.Name, Provider: r.Provider, Reference: referenceTo(r), Scope: r.Scope,
		Recorded: recorded, Note: r.Note, CreatedAt: r.CreatedAt, EndsAt: r.EndsAt,
	}
}

// SandboxQuery says which detached sandboxes are meant. The zero value is all that are
// recorded on this machine.
type SandboxQuery struct {
	// Scope, unless it is empty, leaves out those that are recorded in another.
	Scope string
	// Unrecorded adds the others that one provider has, whoever made them. The other
	// fields choose that provider, as in [AcquireOptions].
	Unrecorded   bool
	Dir, Profile string
	Sandbox      sdk.SandboxSpec
	Trust        bool
}

func (q SandboxQuery) acquisition() *acquisition {
	return &acquisition{AcquireOptions: carry[AcquireOptions](q)}
}

func (q SandboxQuery) records() ([]registry.Record, error) {
	records, err := registry.List()
	return slices.DeleteFunc(records, func(r registry.Record) bool { return q.Scope != "" && r.Scope != q.Scope }), err
}

// ListSandboxes lists sandboxes, oldest first, with their state as it is now. The
// error names what could not be read or asked; the rest is listed all the same.
func ListSandboxes(ctx context.Context, query SandboxQuery) ([]SandboxEntry, error) {
	records, err := query.records()
	entries, errs := make([]SandboxEntry, len(records)), make([]error, len(records))
	type place struct{ provider, options, repository string }
	lists := map[place]func() (map[string]*pb.ListResponse, error){}
	var asking errgroup.Group
	asking.SetLimit(askedAtOnce)
	for i, record := range records {
		entries[i] = entryOf(record, true)
		entries[i].State = SandboxUnknown
		a := &acquisition{record: record, recorded: true}
		defer a.close()
		if errs[i] = a.openRecorded(ctx); errs[i] != nil {
			continue
		}
		at := place{record.Provider, string(record.Options), record.Repository}
		if lists[at] == nil {
			lists[at] = sync.OnceValues(func() (map[string]*pb.ListResponse, error) { return a.listed(ctx) })
		}
		list := lists[at]
		asking.Go(func() error { errs[i] = a.observe(ctx, list, &entries[i]); return nil })
	}
	_ = asking.Wait() // The errors are in errs.
	errs = slices.CompactFunc(errs, func(a, b error) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	if query.Unrecorded {
		more, _, err := query.unrecorded(ctx)
		entries, errs = append(entries, more...), append(errs, err)
	}
	slices.SortFunc(entries, func(a, b SandboxEntry) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return entries, errors.Join(append(errs, err)...)
}

// listed returns what the provider has, by id, if it can say.
func (a *acquisition) listed(ctx context.Context) (map[string]*pb.ListResponse, error) {
	if !a.traits().GetList() {
		return nil, nil
	}
	all, err := a.request.sandbox.List(ctx, a.record.Options)
	byID := map[string]*pb.ListResponse{}
	for _, one := range all {
		byID[one.GetId()] = one
	}
	return byID, a.blame(err)
}

func (a *acquisition) observe(ctx context.Context, list func() (map[string]*pb.ListResponse, error), entry *SandboxEntry) error {
	all, listErr := list()
	if one := all[entry.ID]; one != nil {
		// The recorded end is only the earliest, since each connection puts it off.
		if entry.State = SandboxState(one.GetState()); one.GetEndsAt() != nil || entry.EndsAt.Before(time.Now()) {
			entry.EndsAt = timeOf(one.GetEndsAt())
		}
		return nil
	}
	if listErr != nil && !a.record.Local {
		return listErr
	}
	// The host's variables may have led the list elsewhere than the handle leads.
	hold, err := a.attach(ctx)
	if errors.As(err, new(*ReferenceError)) {
		entry.State, entry.EndsAt = SandboxGone, time.Time{}
		return nil
	} else if err != nil {
		return err
	}
	entry.State = SandboxReady
	return hold.Release(ctx)
}

// unrecorded lists what the chosen provider has and the registry has not.
func (q SandboxQuery) unrecorded(ctx context.Context) (entries []SandboxEntry, provider string, err error) {
	a := q.acquisition()
	defer a.close()
	if err := a.open(ctx, a.chooseProvider); err != nil {
		return nil, "", err
	}
	provider = a.request.sandbox.Name()
	if !a.traits().GetList() {
		return nil, provider, refusal.Errorf("the sandbox %s cannot list what it has: name another with --sandbox", provider)
	}
	a.record = registry.Record{Provider: provider, Options: a.request.sandbox.options.JSON}
	all, err := a.listed(ctx)
	for id, one := range all {
		if _, err := registry.Get(id); err != nil && registry.ValidID(id) {
			entry := entryOf(registry.Record{
				ID: id, Provider: provider, Scope: q.Scope, Handle: one.GetHandle(), Local: a.traits().GetIsolation() != sdk.Isolated,
				CreatedAt: timeOf(one.GetCreatedAt()), EndsAt: timeOf(one.GetEndsAt()),
			}, false)
			entry.State = SandboxState(one.GetState())
			entries = append(entries, entry)
		}
	}
	return entries, provider, err
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// FindSandbox returns the sandbox that a person means by an id, a name, the start of
// one id, or a reference. One that is not recorded goes by its whole id. Of a
// reference's entry, which only [Acquire] judges, just Reference and Scope are set.
func FindSandbox(ctx context.Context, name string, query SandboxQuery) (SandboxEntry, error) {
	if reference.Resembles(name) {
		return SandboxEntry{Reference: name, Scope: query.Scope}, nil
	}
	records, _ := query.records() // The one that is meant is read again below.
	for _, matches := range []func(registry.Record) bool{
		func(r registry.Record) bool { return r.ID == name },
		func(r registry.Record) bool { return r.Name == name && r.Scope == query.Scope },
		func(r registry.Record) bool { return r.Name == name },
		func(r registry.Record) bool { return strings.HasPrefix(r.ID, name) },
	} {
		found := slices.DeleteFunc(slices.Clone(records), func(r registry.Record) bool { return name == "" || !matches(r) })
		if len(found) == 1 {
			return entryOf(found[0], true), nil
		} else if len(found) > 1 {
			return SandboxEntry{}, refusal.Errorf("%q could mean %d sandboxes, such as %s and %s: give the whole id", name, len(found), found[0].ID, found[1].ID)
		}
	}

	_, recordErr := registry.Get(name)
	if query.Unrecorded {
		entries, provider, err := query.unrecorded(ctx)
		if at := slices.IndexFunc(entries, func(e SandboxEntry) bool { return e.ID == name }); at >= 0 {
			return entries[at], nil
		} else if provider != "" && errors.Is(recordErr, registry.ErrDamaged) {
			return entryOf(registry.Record{ID: name, Provider: provider, Scope: query.Scope}, false), nil
		} else if err != nil {
			return SandboxEntry{}, err
		}
	}
	if recordErr != nil && !errors.Is(recordErr, registry.ErrNotFound) {
		return SandboxEntry{}, recordErr
	}
	return SandboxEntry{}, refusal.Errorf("there is no sandbox %.80q: `sandcastle sandbox ls` lists them", name)
}

// RemoveSandbox removes the sandbox that a reference names, with all its files, and succeeds
// if that is gone already. The query has the scope that it was made in and, for one that is
// not recorded on this machine, the options of its provider.
func RemoveSandbox(ctx context.Context, reference string, query SandboxQuery) error {
	a := query.acquisition()
	a.Reference = reference
	defer a.close()
	err := a.follow()
	if a.recorded {
		// Whatever has become of its config, it can be removed.
		err = cmp.Or(err, a.openRecorded(ctx))
	} else if err == nil || errors.Is(err, registry.ErrDamaged) {
		err = a.open(ctx, a.chooseReferenced)
	}
	if err != nil {
		return err
	}
	return a.destroy(ctx)
}
