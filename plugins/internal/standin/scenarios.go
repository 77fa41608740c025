package standin

import (
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var scenarios = map[string]func(*Host){
	"no key":                    noKey,
	"wrong key":                 wrongKey,
	"rate limit":                rateLimit,
	"create refused":            func(h *Host) { createsOne(h, Unavailable, 2) },
	"create answered wrongly":   func(h *Host) { createsOne(h, BadGateway, 1) },
	"create's answer lost":      func(h *Host) { createsOne(h, LostAnswer, 1) },
	"create lost":               createLost,
	"commands run once":         commandsRunOnce,
	"dropped stream":            droppedStream,
	"lost guest":                lostGuest,
	"vanished sandbox":          vanished,
	"parts":                     parts,
	"few requests":              fewRequests,
	"secrets":                   secrets,
	"lease renewed, and lapses": leaseLapses,
	"lease never shortens":      leaseNeverShortens,
	"paging":                    paging,
	"wrong reference":           wrongReference,
	"delete refused":            deleteRefused,
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return string(data)
}

func (h *Host) withKey(key string) *Host {
	target := h.target
	target.HostEnv = maps.Clone(target.HostEnv)
	target.HostEnv[h.subject.Key] = key
	return NewHost(h.t, h.subject, target)
}

func (h *Host) wantAllFaults() {
	h.t.Helper()
	if n := h.cloud.Pending(); n > 0 {
		h.t.Errorf("%d faults never happened", n)
	}
}

func noKey(h *Host) {
	h.WantFailure(h.withKey("").Check(h.ctx, h.Options), sdk.FailureLogin, h.subject.Key)
	if n := len(h.cloud.Requests(List)); n > 0 {
		h.t.Errorf("it made %d requests", n)
	}
}

func wrongKey(h *Host) {
	const key = "not-the-right-key"
	_, err := h.withKey(key).TryCreate(&pb.CreateRequest{})
	h.WantFailure(err, sdk.FailureLogin, h.subject.Key)
	if n := len(h.cloud.Requests(Create)); n != 1 || strings.Contains(fmt.Sprint(err), key) {
		h.t.Errorf("%d requests, and then: %v", n, err)
	}
}

func rateLimit(h *Host) {
	h.cloud.Inject(Create, RateLimited)
	b := h.MustCreate()
	if at := h.cloud.Requests(Create); len(at) != 2 || at[1].Sub(at[0]) < RetryAfter {
		h.t.Errorf("the requests came at %v", at)
	}
	h.cloud.Inject(Send, RateLimited)
	b.Expect("echo once >>count; cat count", "once\n")
	h.wantAllFaults()
}

func createsOne(h *Host, fault Fault, requests int) {
	h.cloud.Inject(Create, fault)
	h.MustCreate().Expect("ls -A", "")
	h.machine()
	if n := len(h.cloud.Requests(Create)); n != requests {
		h.t.Errorf("it asked %d times; want %d", n, requests)
	}
}

// createLost cannot be told from a request that is still on its way.
func createLost(h *Host) {
	h.cloud.Inject(Create, LostRequest)
	b, err := h.TryCreate(&pb.CreateRequest{})
	h.WantFailure(err, sdk.FailureTransient, "making a sandbox")
	if n := len(h.cloud.Requests(Create)); n != 1 {
		h.t.Errorf("it asked %d times", n)
	}
	must(h.t, h.Destroy(h.ctx, h.Options, b.Ref))
}

func commandsRunOnce(h *Host) {
	h.cloud.Inject(Start, LostAnswer)
	h.cloud.Inject(Upload, LostAnswer)
	b := h.MustCreate()
	want := ""
	for _, fault := range []Fault{LostAnswer, BadGateway, LostRequest, Unavailable} {
		h.cloud.Inject(Send, fault)
		want += "once\n"
		b.expect(sh("cat >>count; cat count"), "once\n", want)
	}
	h.cloud.Inject(Start, None, BadGateway) // The second is the guest's.
	asRoot := sh(`cat >>/root/count; cat /root/count; command -v sudo >/dev/null`)
	asRoot.Root = true
	b.expect(asRoot, "once\n", "once\n")
	b.Expect("{ : >/root/other; } 2>/dev/null & wait; ls /root", "count\n")
	h.wantAllFaults()
}

func droppedStream(h *Host) {
	stdin, stdout := h.MustCreate().converse("echo ready; cat")
	want := noise(3 * frame.WindowSize)
	for part := range slices.Chunk([]byte(want), frame.WindowSize) {
		h.await("a stream", func() bool { return h.cloud.DropStreams() > 0 })
		go func() { _, _ = stdin.Write(part) }() // The output shows whether it arrived.
		got := make([]byte, len(part))
		if _, err := io.ReadFull(stdout, got); err != nil || !slices.Equal(got, part) {
			h.t.Fatalf("the output differs after a drop: %v", err)
		}
	}
	must(h.t, stdin.Close())
	if rest, err := io.ReadAll(stdout); len(rest) > 0 || err != nil {
		h.t.Errorf("%d more bytes came, and then %v", len(rest), err)
	}
}

func lostGuest(h *Host) {
	b := h.MustCreate()
	_, stdout := b.converse("echo work >file; echo ready; sleep 1000")
	for _, p := range h.machine().Processes() {
		p.Kill()
	}
	_, err := io.ReadAll(stdout)
	h.WantFailure(err, sdk.FailureOther, "was lost")
	b.Expect("cat file", "work\n")
}

func vanished(h *Host) {
	b := h.MustCreate()
	_, stdout := b.converse("echo ready; sleep 1000")
	h.machine().Stop()
	_, err := io.ReadAll(stdout)
	h.WantFailure(err, sdk.FailureGone, b.Ref.GetId())
	_, err = b.Exec(h.ctx, sh("true"), wire.Stdio{})
	h.WantFailure(err, sdk.FailureGone, b.Ref.GetId())
	must(h.t, h.Destroy(h.ctx, h.Options, b.Ref))
}

func parts(h *Host) {
	b := h.MustCreate()
	h.cloud.Inject(Upload, None, BadGateway)
	h.cloud.Inject(Download, None, LostAnswer, Unavailable)
	uploads, sends := len(h.cloud.Requests(Upload)), len(h.cloud.Requests(Send))
	const count = 6
	data, cat := noise(count*frame.MaxPart-1000), sh("cat")
	cat.Bulk = true
	b.expect(cat, data, data)
	h.wantAllFaults()
	if uploads, sends = len(h.cloud.Requests(Upload))-uploads, len(h.cloud.Requests(Send))-sends; uploads != count+1 || sends > 4*count {
		h.t.Errorf("%d parts took %d uploads and %d writes", count, uploads, sends)
	}
	b.Expect("ls -A /tmp/.sandcastle | grep -v ^guest-; true", "")
}

func fewRequests(h *Host) {
	b := h.MustCreate()
	const commands = 20
	starts, sends := len(h.cloud.Requests(Start)), len(h.cloud.Requests(Send))
	for range commands {
		b.expect(sh("cat"), "text", "text")
	}
	// A command's start, its input and the end of that could each miss the other's request.
	if starts, sends = len(h.cloud.Requests(Start))-starts, len(h.cloud.Requests(Send))-sends; starts > 0 || sends > 3*commands+8 {
		h.t.Errorf("%d commands took %d starts and %d writes", commands, starts, sends)
	}
	uploads := len(h.cloud.Requests(Upload))
	_, err := h.attach(b.Ref)
	if must(h.t, err); len(h.cloud.Requests(Upload)) > uploads {
		h.t.Error("the guest was uploaded again")
	}
}

func secrets(h *Host) {
	start := sh(`echo "$KEY" hush-in-argv`)
	start.Env = wire.Bytes([]string{"KEY=hush-in-env"})
	h.MustCreate().expect(start, "", "hush-in-env hush-in-argv\n")
	for _, p := range h.machine().Processes() {
		if logged := fmt.Sprint(p.Argv, p.Env); strings.Contains(logged, "hush") || strings.Contains(logged, h.target.HostEnv[h.subject.Key]) {
			h.t.Errorf("the service was given %s", logged)
		}
	}
}

func leaseLapses(h *Host) {
	h.cloud.Freeze(true)
	b, err := h.TryCreate(&pb.CreateRequest{Detached: true, Lifetime: durationpb.New(2 * time.Second)})
	must(h.t, err)
	m := h.machine()
	renewed := func() {
		aged := m.EndsAt().Add(-2 * time.Minute) // A renewal may follow Age at once.
		m.Age(2 * time.Minute)
		h.await("a renewal", func() bool { return m.EndsAt().Sub(aged) > time.Minute })
	}
	h.cloud.Inject(Extend, LostAnswer, Unavailable)
	renewed()
	renewed()

	h.Kill()
	later := NewHost(h.t, h.subject, h.target)
	again, err := later.attach(b.Ref)
	must(h.t, err)
	renewed()
	if left := time.Until(m.EndsAt()); left > 90*time.Second {
		h.t.Errorf("a lifetime of two seconds has %v left", left)
	}

	must(h.t, again.Detach(h.ctx))
	h.cloud.Freeze(false)
	m.Age(time.Until(m.EndsAt()) - 3*time.Second) // Time enough to renew it, if anyone did.
	h.await("the lease to lapse", m.Stopped)
	_, err = later.attach(b.Ref)
	h.WantFailure(err, sdk.FailureGone, "run out of time")
}

func leaseNeverShortens(h *Host) {
	began := time.Now()
	b := h.MustCreate()
	m := h.machine()
	if end := m.EndsAt(); end.Sub(began) < 15*time.Minute || time.Until(end) > 20*time.Minute {
		h.t.Errorf("it ends %v after it was made", end.Sub(began))
	}
	h.cloud.Inject(Extend, BadGateway)
	said, err := h.Extend(h.ctx, h.Options, b.Ref, 30*time.Minute)
	must(h.t, err)
	end := m.EndsAt()
	if end.Sub(began) < 30*time.Minute || time.Until(end) > 32*time.Minute || said.Sub(end).Abs() > time.Minute {
		h.t.Errorf("extended by 30 minutes at %v, it ends at %v, and was said to at %v", began, end, said)
	}
	_, err = h.attach(b.Ref)
	must(h.t, err)
	_, err = h.Extend(h.ctx, h.Options, b.Ref, time.Minute)
	if must(h.t, err); !m.EndsAt().Equal(end) {
		h.t.Errorf("its end moved from %v to %v", end, m.EndsAt())
	}
}

// WantPlanLimit asks for more time than any plan has. It wants the sandbox to last as long
// as this one allows, give or take a service's whole minutes, and a notice that says why.
func (h *Host) WantPlanLimit(limit time.Duration, notice string) {
	h.t.Helper()
	var notices []string
	request := &pb.CreateRequest{Id: "long", Detached: true, Lifetime: durationpb.New(math.MaxInt64)}
	_, err := h.Create(h.ctx, h.Options, request, func(text string) { notices = append(notices, text) })
	must(h.t, err)
	m := h.machine()
	before := m.EndsAt()
	end, err := h.Extend(h.ctx, h.Options, &pb.SandboxRef{Id: "long"}, math.MaxInt64)
	if short := limit - before.Sub(m.CreatedAt()); err != nil || short > 2*time.Minute || m.EndsAt().Before(before) || end.Sub(m.EndsAt()).Abs() > time.Minute {
		h.t.Errorf("it ends %v early, and is said to at %v: %v", short, end, err)
	}
	if !strings.Contains(fmt.Sprint(notices), notice) {
		h.t.Errorf("the notices were %q", notices)
	}
}

func paging(h *Host) {
	var want, got []string
	for range 2*pageSize + 1 {
		want = append(want, h.MustCreate().Ref.GetId())
	}
	h.cloud.Inject(List, None, Unavailable)
	listed, err := h.List(h.ctx, h.Options)
	must(h.t, err)
	for _, l := range listed {
		if got = append(got, l.GetId()); l.GetState() == "" || l.GetCreatedAt() == nil || l.GetEndsAt() == nil {
			h.t.Errorf("listed as %v", l)
		}
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		h.t.Errorf("listed %v; want %v", got, want)
	}
	h.wantAllFaults()
}

func wrongReference(h *Host) {
	b := h.MustCreate()
	_, err := h.attach(&pb.SandboxRef{Id: newID(), Handle: []byte("\xff")})
	h.WantFailure(err, sdk.FailureInvalid, "corrupt")
	h.WantFailure(h.Destroy(h.ctx, h.Options, &pb.SandboxRef{Id: newID(), Handle: b.Ref.GetHandle()}), sdk.FailureInvalid, "was not made as")
	b.Expect("echo alive", "alive\n")
}

func deleteRefused(h *Host) {
	b := h.MustCreate()
	h.cloud.Inject(Delete, Unavailable, LostAnswer)
	must(h.t, h.Destroy(h.ctx, h.Options, b.Ref))
	if h.wantAllFaults(); len(h.cloud.Machines()) > 0 {
		h.t.Error("it is still there")
	}
}
