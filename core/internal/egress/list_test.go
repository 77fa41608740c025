package egress

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func listOf(t testing.TB, texts ...string) List {
	t.Helper()
	list, err := ParseList(texts)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func targetOf(t testing.TB, text string) Target {
	t.Helper()
	target, err := parseTarget(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return target
}

func TestWhatAnEntryMatches(t *testing.T) {
	for _, c := range []struct{ entry, yes, no string }{
		{"Example.test.", "example.test:443 EXAMPLE.test.:80", "a.example.test:443 example.test.evil.test:443 anexample.test:443"},
		{"example.test:8443", "example.test:8443", "example.test:443"},
		{"*.example.test", "a.example.test:1 a.b.example.test:443", "example.test:443 anexample.test:443"},
		{"*.example.test:443", "a.example.test:443", "a.example.test:80"},
		{"10.1.2.3", "10.1.2.3:22 [::ffff:10.1.2.3]:22", "10.1.2.4:22 a.test:22"},
		{"10.9.9.9/8", "10.1.2.3:22", "11.0.0.1:22 a.test:22"},
		{"fd00::1", "[fd00:0::1]:80", "[fd00::2]:80"},
		{"[fd00::1]:80", "[FD00::1]:80", "[fd00::1]:81"},
		{"localhost:3000", "localhost:3000 127.0.0.1:3000 [::1]:3000", "localhost:3001 127.0.0.2:3000"},
		{"npm", "registry.npmjs.org:443", "npm:443 pypi.org:443"},
		{"github", "github.com:443 raw.githubusercontent.com:443", "a.github.io:443"},
	} {
		for want, targets := range map[bool]string{true: c.yes, false: c.no} {
			for target := range strings.FieldsSeq(targets) {
				if got := listOf(t, c.entry).Has(targetOf(t, target)); got != want {
					t.Errorf("%s has %s: %v", c.entry, target, got)
				}
			}
		}
	}
}

func TestABadEntryIsExplained(t *testing.T) {
	for entry, want := range map[string]string{
		"": "neither an address", "https://a.test": "no scheme", "a.test/x": "no scheme", "10.0.0.0/33": "no scheme", "me@a.test": "no scheme",
		"*": "--network-mode public", "a.*.test": "only before a suffix", "*.10.0.0.1": "give a range", "a.test,b.test": "by itself",
		"a.test:0": "port", "a.test:65536": "port", "a.test:": "port", "a.test:+80": "port", "a..test": "neither", "bücher.test": "ASCII", "K.test\u212a": "ASCII",
		"localhost": "localhost:5432", "::1": "[::1]:5432", "pipy": `"pypi"`, "[fe80::1%eth0]:80": "neither", "[a.test]": "neither",
		"127.1": "four decimal", "0x7f000001": "four decimal", "2130706433": "four decimal", "0177.0.0.1": "four decimal", "10.0.0.1.": "four decimal",
		strings.Repeat("a.", 127) + "b": "neither",
	} {
		if _, err := ParseList([]string{entry}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
	if _, err := ParseList(slices.Repeat([]string{"a.test"}, maxEntries+1)); err == nil {
		t.Error("a list beyond the limit was accepted")
	}
}

func TestWhichEntriesLeadInward(t *testing.T) {
	for entry, want := range map[string]bool{
		"a.test": false, "*.a.test:443": false, "go": false, "github": false, "a.test:443": true, "localhost:80": true, "10.0.0.1": true, "0.0.0.0/0": true,
	} {
		if got := slices.ContainsFunc(listOf(t, entry), Entry.Inward); got != want {
			t.Errorf("%s leads inward: %v", entry, got)
		}
	}
}

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{
		{"*.a.test", "b.a.test:443"}, {"a.test:80", "A.test.:80"}, {"10.0.0.0/8", "[::ffff:10.0.0.1]:1"}, {"[::1]:80", "localhost:80"}, {"npm", "npm:80"}, {"*.a", "ba:1"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, asked string) {
		list, err := ParseList([]string{text})
		if err != nil {
			return
		}
		if again := listOf(t, list.Strings()...); !slices.Equal(again.Strings(), list.Strings()) {
			t.Fatalf("%q is read back as %q", list.Strings(), again.Strings())
		}
		target, err := parseTarget(asked)
		if err != nil || target.Port == 0 {
			return
		}
		if want := slices.ContainsFunc(list, func(e Entry) bool { return matchesByLabels(e, target) }); list.Has(target) != want {
			t.Fatalf("%q has %s: %v", text, target, !want)
		}
		if !listOf(t, plainest(target)).Has(target) {
			t.Fatalf("the advised entry %q does not allow %s", plainest(target), target)
		}
	})
}

// matchesByLabels is the rule said another way.
func matchesByLabels(e Entry, target Target) bool {
	address, err := netip.ParseAddr(target.Host)
	mine, theirs := strings.Split(e.Host, "."), strings.Split(target.Host, ".")
	switch {
	case e.Port != 0 && e.Port != target.Port:
		return false
	case e.Host == "":
		return err == nil && e.addresses.Contains(address)
	case e.below:
		return err != nil && len(theirs) > len(mine) && slices.Equal(theirs[len(theirs)-len(mine):], mine)
	}
	return e.Host == target.Host || isLocal(e.Host) && isLocal(target.Host)
}
