package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// paper is a gateway with no network: its names are a table, and it only notes what it would dial.
type paper struct {
	*Gateway
	mu        sync.Mutex
	answers   []string // one for each lookup, the last for ever
	asked     int
	dialled   []string
	decisions []Decision
}

const ourAddress = "93.184.216.99"

var errOnPaper = errors.New("nothing is dialled")

func onPaper(policy Policy, upstream Upstream, answers ...string) *paper {
	p := &paper{answers: answers}
	policy.Flag = "--allow-host"
	p.Gateway = New(policy, upstream, func(d Decision) {
		if d.Failure == nil {
			p.decisions = append(p.decisions, d)
		}
	})
	p.ownAddresses = func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr(ourAddress)}, nil }
	p.lookUp = func(context.Context, string, string) (found []netip.Addr, _ error) {
		if p.asked++; len(p.answers) == 0 {
			return nil, errors.New("no such host")
		}
		for field := range strings.FieldsSeq(p.answers[min(p.asked, len(p.answers))-1]) {
			found = append(found, netip.MustParseAddr(field))
		}
		return found, nil
	}
	p.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dialled = append(p.dialled, address)
		return nil, errOnPaper
	}
	return p
}

// try returns the refusal, or else what would have been dialled.
func (p *paper) try(t *testing.T, target string) string {
	t.Helper()
	p.dialled = nil
	_, err := p.connect(t.Context(), targetOf(t, target))
	if !errors.Is(err, errOnPaper) && len(p.dialled) > 0 {
		t.Errorf("%s was dialled, though: %v", p.dialled, err)
	}
	if errors.Is(err, errOnPaper) {
		slices.Sort(p.dialled)
		return "dialled " + strings.Join(p.dialled, " ") + "."
	}
	return err.Error()
}

func TestPublicRefusesEachOtherClassOfAddress(t *testing.T) {
	for kind, addresses := range map[class]string{
		public:    "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101",
		loopback:  "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
		private:   "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.19.0.1 fd12::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		linkLocal: "169.254.169.254 fe80::1 ::ffff:169.254.0.1 64:ff9b::a9fe:a9fe",
		own:       ourAddress + " ::ffff:" + ourAddress,
		reserved: `0.0.0.0 0.1.2.3 :: ::7f00:1 ::ffff:0:7f00:1 224.0.0.1 240.0.0.1 255.255.255.255 ff02::1 192.0.0.192 192.0.2.1 100.100.100.200 168.63.129.16
			fd00:ec2::254 2002:7f00:1::1 2002:a00:1::1 2001:0:1::1 2001:db8::1 64:ff9b:1::a00:1 100::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			want := "is " + string(kind) + "."
			if kind == public {
				want = "dialled " + netip.AddrPortFrom(netip.MustParseAddr(address).Unmap(), 80).String()
			}
			for _, target := range []string{net.JoinHostPort(address, "80"), "name.test:80"} {
				if got := onPaper(Policy{Public: true}, Upstream{}, address).try(t, target); !strings.Contains(got, want) {
					t.Errorf("%s at %s: got %q, want %q", target, address, got, want)
				}
			}
		}
	}
}

func TestWhereAListedNameMayLead(t *testing.T) {
	for _, c := range []struct{ allow, answer, want string }{
		{"a.test", "1.1.1.1", "dialled 1.1.1.1:443."},
		{"a.test", "10.0.0.1 1.1.1.1 ::1 8.8.8.8", "dialled 1.1.1.1:443 8.8.8.8:443."},
		{"a.test", "10.0.0.1", "is private. The user can allow it with --allow-host a.test:443"},
		{"*.test:443", "127.0.0.1", "is loopback"},
		{"a.test:443", "10.0.0.1", "dialled 10.0.0.1:443."},
		{"a.test 10.0.0.0/8", "10.0.0.1", "dialled 10.0.0.1:443."},
		{"a.test 10.0.0.1:80", "10.0.0.1", "is private"},
		{"10.0.0.0/8", "10.0.0.1", "not an allowed host. The user can allow it with --allow-host a.test"},
		{"a.test:443", "169.254.169.254", "--allow-host 169.254.169.254:443"},
		{"a.test:443", "fe80::1", "--allow-host '[fe80::1]:443'"},
		{"a.test 169.254.1.1", "169.254.1.1", "dialled 169.254.1.1:443."},
	} {
		if got := onPaper(Policy{Allow: listOf(t, strings.Fields(c.allow)...)}, Upstream{}, c.answer).try(t, "a.test:443"); !strings.Contains(got, c.want) {
			t.Errorf("with %s, at %s: got %q, want %q", c.allow, c.answer, got, c.want)
		}
	}
}

func TestRebindingGainsNothing(t *testing.T) {
	p := onPaper(Policy{Public: true}, Upstream{}, "1.1.1.1", "127.0.0.1")
	if got := p.try(t, "a.test:80"); got != "dialled 1.1.1.1:80." || p.asked != 1 {
		t.Errorf("the first connection: %s, after %d lookups", got, p.asked)
	}
	if got := p.try(t, "a.test:80"); !strings.Contains(got, "is loopback") {
		t.Errorf("the second connection: %s", got)
	}
	if len(p.decisions) != 2 || p.decisions[0].Refusal != nil || p.decisions[1].Refusal == nil {
		t.Errorf("the decisions are %v", p.decisions)
	}
}

func TestAnAnswerIsRememberedBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := onPaper(Policy{Public: true}, Upstream{}, "1.1.1.1", "8.8.8.8", "9.9.9.9")
		p.lookUp = rememberingLast(p.lookUp)
		got := p.try(t, "a.test:80") + p.try(t, "a.test:81")
		time.Sleep(memoLifetime)
		if got += p.try(t, "a.test:80") + p.try(t, "b.test:80"); got != "dialled 1.1.1.1:80.dialled 1.1.1.1:81.dialled 8.8.8.8:80.dialled 9.9.9.9:80." {
			t.Error(got)
		}
	})
}

func TestARefusedNameIsNotLookedUp(t *testing.T) {
	p := onPaper(Policy{}, Upstream{}, "1.1.1.1")
	if got := p.try(t, "secret.a.test:443"); !strings.Contains(got, "refused") || p.asked != 0 {
		t.Errorf("%s, after %d lookups", got, p.asked)
	}
}

func TestAGrantLastsUntilTheNext(t *testing.T) {
	p := onPaper(Policy{Allow: listOf(t, "b.test")}, Upstream{}, "1.1.1.1")
	p.Grant(listOf(t, "a.test"))
	during := p.try(t, "a.test:443")
	p.Grant(nil)
	if after := p.try(t, "a.test:443"); !strings.HasPrefix(during, "dialled") || !strings.Contains(after, "refused") || !strings.HasPrefix(p.try(t, "b.test:443"), "dialled") {
		t.Errorf("during the grant: %s; after it: %s", during, after)
	}
}

func TestDecisionsBehindTheHostsProxy(t *testing.T) {
	upstream := UpstreamOf(map[string]string{"NO_PROXY": "*"}, map[string]string{"https_proxy": "10.9.9.9:3128", "NO_PROXY": "direct.test"})
	for _, c := range []struct {
		target  string
		answers []string
		want    string
	}{
		{"a.test:443", []string{"1.1.1.1"}, "dialled 10.9.9.9:3128."},
		{"a.test:443", nil, "dialled 10.9.9.9:3128."},
		{"a.test:443", []string{"1.1.1.1 10.0.0.1"}, "is private"},
		{"10.0.0.1:443", nil, "is private"},
		{"a.localhost:443", nil, "is loopback"},
		{"direct.test:443", []string{"1.1.1.1"}, "dialled 1.1.1.1:443."},
	} {
		if got := onPaper(Policy{Public: true}, upstream, c.answers...).try(t, c.target); !strings.Contains(got, c.want) {
			t.Errorf("%s at %s: got %q, want %q", c.target, c.answers, got, c.want)
		}
	}
}
