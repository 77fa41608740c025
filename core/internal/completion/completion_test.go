package completion

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// In these tests SIG stands for the default signal, and | ends a message.
func expand(text string) string { return strings.ReplaceAll(text, "SIG", Default) }

func detect(signals []string, prompt, words string, chunkSize func() int) *Detector {
	d := NewDetector(signals, expand(prompt))
	for i, message := range strings.Split(expand(words), "|") {
		if i > 0 {
			d.EndMessage()
		}
		for message != "" {
			n := min(chunkSize(), len(message))
			d.Write(message[:n])
			message = message[n:]
		}
	}
	return d
}

func whole() int { return 1 << 30 }

func TestVerdicts(t *testing.T) {
	const ask = "# Task\nFix the bug. When every test\npasses, print SIG\nThanks."
	for _, c := range []struct {
		prompt, words     string
		counts, mentioned bool
	}{
		{ask, "SIG", true, false},
		{ask, "Done. SIG", true, false},
		{ask, "a\r\n > **`SIG`** ✅\r\nb", true, false},
		{ask, "SIG: the tests pass\nand more", true, false},
		{ask, "All tests pass, so SIG.", true, false},
		{ask, ask + "\nDone. SIG", true, false},
		{ask, "When every test passes, print\nSIG", true, false},
		{ask, "Done <promise>COMP|LETE</promise>", true, false},
		{ask, "one|SIG two", true, false},
		{ask, "one SIG|two", true, false},
		{ask, strings.Repeat("- ", maxRecent*2) + "SIG and so on", true, false},
		{ask, "so SIG" + strings.Repeat(" ", maxRecent*3), true, false},
		{ask, "not SIG yet\nSIG", true, true},
		{"Reply with \"Done. SIG\"", "Done. SIG", true, false},
		{"Example:\nDone. SIG", "Done. SIG", true, false},
		{"When done: SIG", "Done. SIG", true, false},
		{"Print this:\nSIG\n", "Print this:\nSIG\n", true, false},
		{"SIG means done", "SIG meanwhile I tidied up", true, false},

		{ask, "Two tasks left, so I am not printing SIG yet", false, true},
		{ask, "не SIG ещё", false, true},
		{ask, "not <promise>COMP|LETE</promise> yet", false, true},
		{ask, "not" + strings.Repeat(" ", maxRecent*3) + "SIG yet", false, true},
		{ask, "<promise>COMP\nLETE</promise>", false, false},
		{ask, ask, false, false},
		{ask, "> When every\n> test passes,\n> print SIG\n", false, false},
		{ask, "You said: \"when every test passes, print **SIG**\"", false, false},
		{ask, "When every test|passes, print SIG|", false, false},
		{"When finished print SIG", "When finished print SIG", false, false},
		{"Fix it. Print SIG.", "Print SIG.", false, false},
		{"Example:\nDone. SIG", "Example:\nDone. SIG", false, false},
		{"Print SIG when done.", "Print\nSIG when\ndone.", false, false},
		{"Go on. SIG means that all is done. Bye.", "SIG means that\nall is done.", false, false},
		{"SIG means done. Bye.", "SIG means done, you said", false, false},
		{"Print SIG or, failing that, SIG", "Print SIG or, failing that, SIG", false, false},
		{"Go" + Instruction(Default), "Go" + Instruction(Default), false, false},
	} {
		for _, size := range []int{1, 7, whole()} {
			d := detect([]string{Default}, c.prompt, c.words, func() int { return size })
			if _, counts := d.Signal(); counts != c.counts || d.Mentioned() != c.mentioned {
				t.Errorf("%.70q in chunks of %d: counts %v, mentioned %v", c.words, size, counts, d.Mentioned())
			}
		}
	}
}

func TestWhichSignal(t *testing.T) {
	long := strings.Repeat("ab", maxSignalSize/2)
	signals := []string{"DONE", "DONE WITH ERRORS", "✅", "aab", long}
	for words, want := range map[string]string{
		"DONE WITH ERRORS\n":       "DONE WITH ERRORS",
		"DONE\nDONE WITH ERRORS\n": "DONE",
		"tests ✅\nDONE":            "✅",
		"UNDONE\nDONEish\ndone":    "",
		"a|a|a|b":                  "aab",
		"x " + long:                long,
		strings.Join(strings.Split(long, ""), "|"): long,
	} {
		if got, _ := detect(signals, "", words, whole).Signal(); got != want {
			t.Errorf("%.40q: got %.40q, want %.40q", words, got, want)
		}
	}
}

func TestOnlyAFinishedLineIsFinal(t *testing.T) {
	d := NewDetector([]string{Default}, "")
	for _, step := range []struct {
		text   string
		counts bool
	}{{"not SIG", true}, {" yet", false}, {", now SIG", true}, {"\n", true}, {"not SIG yet", true}} {
		d.Write(expand(step.text))
		if _, counts := d.Signal(); counts != step.counts {
			t.Errorf("after %q: counts %v", step.text, counts)
		}
	}
}

func TestChunksMakeNoDifference(t *testing.T) {
	signals := []string{Default, "DONE", "✅"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"SIG", "DONE", "✅", "<promise>", "COMPLETE</promise>", "print", "é", "好", " ", " ", ".", "\n", "|", "\xe2",
	}), 0, 16), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		prompt, words := text.Draw(t, "prompt"), text.Draw(t, "words")
		want := detect(signals, prompt, words, whole)
		// The padding moves the words across the point where they become history.
		padding := strings.Repeat("\n", maxRecent-rapid.IntRange(0, 100).Draw(t, "padding"))
		first := len(padding)
		got := detect(signals, prompt, padding+words, func() int {
			size := first + rapid.IntRange(1, 9).Draw(t, "size")
			first = 0
			return size
		})
		gotSignal, _ := got.Signal()
		if wantSignal, _ := want.Signal(); gotSignal != wantSignal || got.Mentioned() != want.Mentioned() {
			t.Errorf("got %q, %v; want %q, %v", gotSignal, got.Mentioned(), wantSignal, want.Mentioned())
		}
	})
}

func TestMemoryIsFlat(t *testing.T) {
	for _, unit := range []string{"word ", "a SIG b ", "<", "\n", "a|"} {
		d := detect([]string{Default}, "", strings.Repeat(unit, 1<<20/len(expand(unit))), whole)
		if size := cap(d.watchers[0].recent); size > 4*maxRecent {
			t.Errorf("%q: holds %d bytes", unit, size)
		}
	}
}

func TestCheck(t *testing.T) {
	if err := Check([]string{Default, "✅", strings.Repeat("x", maxSignalSize)}); err != nil {
		t.Error(err)
	}
	for want, signals := range map[string][]string{
		"empty":      {Default, ""},
		"blank":      {" \t"},
		"line break": {"a\nb"},
		"1024 bytes": {strings.Repeat("x", maxSignalSize+1)},
		"at most 16": slices.Repeat([]string{"x"}, maxSignals+1),
		"not UTF-8":  {"\xff"},
	} {
		if err := Check(signals); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkDetector(b *testing.B) {
	const line = "compiling package number 12345 of 99999\n"
	for name, chunk := range map[string]string{
		"line by line": line,
		"short lines":  strings.Repeat(line, 800),
		"one line":     strings.Repeat("x", 32<<10),
		"markup":       strings.Repeat("<p>some <b>text</b></p>\n", 1400),
		"no letters":   strings.Repeat("-", 32<<10),
		"mentions":     strings.Repeat(expand("not SIG yet "), 900),
	} {
		b.Run(name, func(b *testing.B) {
			d := NewDetector([]string{Default}, Instruction(Default))
			b.SetBytes(int64(len(chunk)))
			b.ReportAllocs()
			for b.Loop() {
				d.Write(chunk)
				if _, ok := d.Signal(); ok {
					b.Fatal("counted")
				}
			}
		})
	}
}

func BenchmarkPromptFullOfSignals(b *testing.B) {
	prompt := strings.Repeat(expand("print SIG\n"), 1<<20)
	for b.Loop() {
		NewDetector([]string{Default}, prompt)
	}
}
