package cloud

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// scripted is a service with one sandbox, for what takes minutes on a real clock.
type scripted struct {
	Box
	create func() error
	find   func(context.Context) error
	list   func(cursor string) ([]Record, string)
	delete func() error
	end    time.Time
}

func (s *scripted) Create(context.Context, Spec) (Box, error)          { return s, s.create() }
func (s *scripted) Find(ctx context.Context, _, _ string) (Box, error) { return s, s.find(ctx) }
func (s *scripted) Delete(context.Context) error                       { return s.delete() }

func (s *scripted) List(_ context.Context, cursor string) ([]Record, string, error) {
	page, next := s.list(cursor)
	return page, next, nil
}

func (s *scripted) Record() Record {
	return Record{Key: "key", Labels: map[string]string{LabelID: "id"}, Phase: Running, EndsAt: s.end}
}

func (s *scripted) Extend(_ context.Context, lifetime time.Duration) (time.Time, error) {
	s.end = time.Now().Add(lifetime)
	return s.end, nil
}

func refusal(status int, retryAfter string) error {
	return new(API).Refusal(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: http.NoBody})
}

func TestBurstTakesTurnsAtARateLimit(t *testing.T) {
	for _, retryAfter := range []string{"", "1"} {
		synctest.Test(t, func(t *testing.T) {
			var burst sync.WaitGroup
			turns := time.Tick(time.Second)
			for range 16 {
				burst.Go(func() {
					if err := retry(t.Context(), Request{}.mayRepeat, func() error {
						select {
						case <-turns:
							return nil
						default:
							return refusal(http.StatusTooManyRequests, retryAfter)
						}
					}); err != nil {
						t.Error(err)
					}
				})
			}
			burst.Wait()
		})
	}
}

func TestRateLimitThatLastsIsReportedInTime(t *testing.T) {
	for deadline, within := range map[time.Duration]time.Duration{time.Hour: queueLimit + time.Minute, time.Minute: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			began := time.Now()
			err := retry(ctx, Request{}.mayRepeat, func() error { return refusal(http.StatusTooManyRequests, "20") })
			if took := time.Since(began); took >= within || !Refused(err, http.StatusTooManyRequests) {
				t.Errorf("after %v: %v", took, err)
			}
		})
	}
}

func TestCreateIsAskedForAgainOnlyIfTheServiceItselfFailedIt(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		want       int
	}{{500, "", attempts}, {503, "", attempts}, {502, "", 1}, {504, "", 1}, {524, "", 1}, {503, "3600", 1}} {
		synctest.Test(t, func(t *testing.T) {
			asked, began := 0, time.Now()
			_, err := account{Service: &scripted{
				create: func() error { asked++; return refusal(c.status, c.retryAfter) },
				find:   func(context.Context) error { return ErrNotFound },
			}}.createOne(t.Context(), Spec{ID: "id"})
			if took := time.Since(began); asked != c.want || took > time.Minute || !Refused(err, c.status) {
				t.Errorf("%+v: it asked %d times in %v: %v", c, asked, took, err)
			}
		})
	}
}

func TestLeaseOutlastsARenewalThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var first sync.Once
		s := &scripted{end: time.Now().Add(leaseOf(defaultLifetime))}
		s.find = func(ctx context.Context) error {
			if first.Do(func() { <-ctx.Done() }); time.Now().After(s.end) {
				t.Errorf("it lapsed %v ago", time.Since(s.end))
			}
			return ctx.Err()
		}
		account{Service: s}.keep(ctx, sdk.SandboxRef{ID: "id"}, defaultLifetime)
	})
}

func TestDeleteHonoursRetryAfter(t *testing.T) {
	asked := 0
	err := account{Service: &scripted{
		find:   func(context.Context) error { return nil },
		delete: func() error { asked++; return refusal(http.StatusTooManyRequests, "3600") },
	}}.destroy(t.Context(), sdk.SandboxRef{ID: "id"})
	if asked != 1 || !Refused(err, http.StatusTooManyRequests) {
		t.Errorf("it asked %d times: %v", asked, err)
	}
}

func TestASandboxThatStaysIsNamedBeforeTheHostGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := account{title: "Acme", Service: &scripted{
			find:   func(context.Context) error { return nil },
			delete: func() error { return nil },
		}}.destroy(ctx, sdk.SandboxRef{ID: "id"})
		if !strings.Contains(fmt.Sprint(err), "Acme still has it") {
			t.Errorf("got %v", err)
		}
	})
}

func TestListWithNoEnd(t *testing.T) {
	labels := map[string]string{LabelID: "id"}
	for name, c := range map[string]struct{ cycle, size, want int }{
		"circle":      {3, 1, 4},
		"empty pages": {2 * maxPages, 0, maxPages},
		"full pages":  {2 * maxPages, 20, maxListed/20 + 1},
	} {
		asked := 0
		_, err := account{Service: &scripted{list: func(string) (page []Record, _ string) {
			asked++
			for i := range c.size {
				page = append(page, Record{Key: fmt.Sprint(asked, i), Labels: labels})
			}
			return page, fmt.Sprint(asked % c.cycle)
		}}}.list(t.Context())
		if asked != c.want || !strings.Contains(fmt.Sprint(err), "list of sandboxes") {
			t.Errorf("%s: it asked %d times: %v", name, asked, err)
		}
	}
}
