package redact

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestString(t *testing.T) {
	r := New([]string{"", "abcd", "cdef", "bc", "p\"w\n<é/🏰"})
	for text, want := range map[string]string{
		"nothing, ab":                "nothing, ab",
		"x abcd y":                   "x # y",
		"abcdef":                     "#",
		"abcdabcd":                   "##",
		"abc":                        "a#",
		"p\"w\n<é/🏰":                 "#",
		`p\"w\n<é/🏰 p\"w\n\u003cé/🏰`: "# #",
		`p\"w\n<\u00e9/\ud83c\udff0`: "#",
		`p\"w\n<é\/🏰`:                "#",
		"\xff bc \xe2\x82":           "\xff # \xe2\x82",
	} {
		if got, want := r.String(text), strings.ReplaceAll(want, "#", mark); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestStreamHoldsBackOnlyWhatItMust(t *testing.T) {
	s := New([]string{"secret", "aa"}).Stream()
	for _, step := range [][2]string{
		{"one sec", "one "}, {"ond se", "second "}, {"cret", mark}, {" \xe2\x82", " "}, {"\xac", "€"},
		{"aaa", mark}, {"aaaa", ""}, {" se", " "},
	} {
		if got := s.Write(step[0]); got != step[1] {
			t.Errorf("%q: got %q, want %q", step[0], got, step[1])
		}
	}
	if got := s.Flush() + s.Write("cret"); got != "secret" {
		t.Errorf("across a flush: %q", got)
	}
}

func TestNoSecrets(t *testing.T) {
	for _, r := range []*Redactor{nil, New(nil), New([]string{""})} {
		s := r.Stream()
		got := [...]string{r.String("a"), s.Write("b\xc3"), s.Write("\xa9\xc3"), s.Flush()}
		if got != [...]string{"a", "b", "é", "\xc3"} {
			t.Errorf("got %q", got)
		}
	}
}

// slowly redacts by trying every secret at every offset.
func slowly(secrets []string, text string) string {
	out, covered := "", 0
	for i := range len(text) {
		end := covered
		for _, secret := range secrets {
			if strings.HasPrefix(text[i:], secret) {
				end = max(end, i+len(secret))
			}
		}
		if i >= covered && end > i {
			out += mark
		} else if i >= covered {
			out += text[i : i+1]
		}
		covered = end
	}
	return out
}

func TestChunksMakeNoDifference(t *testing.T) {
	letters := rapid.RuneFrom([]rune("aab€"))
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringOfN(letters, 1, 5, -1), 1, 4).Draw(t, "secrets")
		text := rapid.StringOfN(letters, 0, 40, -1).Draw(t, "text")
		r, want := New(secrets), slowly(secrets, text)
		s, got := r.Stream(), ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 6)).Draw(t, "size")
			if got, rest = got+s.Write(rest[:n]), rest[n:]; !utf8.ValidString(got) {
				t.Fatalf("split a character: %q", got)
			}
		}
		if got += s.Flush(); got != want || r.String(text) != want {
			t.Errorf("got %q in chunks and %q whole, want %q", got, r.String(text), want)
		}
	})
}

func BenchmarkStream(b *testing.B) {
	chunk := strings.Repeat("ok  example.com/task/worker 0.012s: the quick brown fox asks 4f9a\n", 500)
	for _, count := range []int{0, 2, 48} {
		var secrets []string
		for i := range count {
			secrets = append(secrets, fmt.Sprintf("%s%x", []string{"sk-ant-", "ghp_", ""}[i%3], sha256.Sum256([]byte{byte(i)})))
		}
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			s := New(secrets).Stream()
			b.SetBytes(int64(len(chunk)))
			b.ReportAllocs()
			for b.Loop() {
				s.Write(chunk)
			}
		})
	}
}
