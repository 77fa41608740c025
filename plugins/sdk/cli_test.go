package sdk_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// printer is a sandbox whose command writes these pieces and exits.
type printer struct {
	stdout, stderr []string
	code           int
}

func (p printer) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	// Like a real stream, it uses one buffer again and again.
	var buffer []byte
	write := func(w io.Writer, pieces []string) {
		for _, piece := range pieces {
			buffer = append(buffer[:0], piece...)
			_, _ = w.Write(buffer)
		}
	}
	write(cmd.Stdout, p.stdout)
	write(cmd.Stderr, p.stderr)
	return sdk.Exit{Code: p.code}, ctx.Err()
}

func (p printer) run(cli sdk.CLI) (events []sdk.Event, err error) {
	cli.Argv = []string{"agent"}
	err = cli.Run(context.Background(), &sdk.Iteration{Executor: p, Emit: func(e sdk.Event) { events = append(events, e) }})
	return events, err
}

func (p printer) lines() (lines []string, events []sdk.Event) {
	events, _ = p.run(sdk.CLI{Parse: func(line []byte) error {
		lines = append(lines, string(line))
		return nil
	}})
	return lines, events
}

func TestCLILinesDoNotDependOnPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("ab \r\n")))).Draw(t, "pieces")
		var want []string
		for line := range strings.SplitSeq(strings.Join(pieces, ""), "\n") {
			if strings.TrimSpace(line) != "" {
				want = append(want, strings.TrimSuffix(line, "\r"))
			}
		}
		if got, _ := (printer{stdout: pieces}).lines(); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestCLISkipsOnlyOverLongLines(t *testing.T) {
	longest := strings.Repeat("x", 4<<20)
	lines, events := printer{stdout: []string{longest, "\n", longest, "x", longest, "x\nafter"}}.lines()
	if !slices.Equal(lines, []string{longest, "after"}) || len(events) != 1 {
		t.Errorf("lines %.20q, events %v", lines, events)
	}
}

func TestCLIWordsAreNotHeldBack(t *testing.T) {
	events, err := printer{stdout: []string{"a", "b\nc"}}.run(sdk.CLI{})
	if want := []sdk.Event{sdk.Text{Text: "a"}, sdk.Text{Text: "b\nc"}, sdk.Text{EndsMessage: true}}; err != nil || !slices.Equal(events, want) {
		t.Errorf("events %v, error %v", events, err)
	}
}

func TestCLIParserStopsTheProgram(t *testing.T) {
	failure := sdk.Failf(sdk.FailureLogin, "no")
	for _, stdout := range []string{"one\ntwo\nthree", "unended"} {
		calls := 0
		_, err := printer{stdout: []string{stdout}}.run(sdk.CLI{Parse: func([]byte) error {
			calls++
			return failure
		}})
		if !errors.Is(err, failure) || calls != 1 {
			t.Errorf("%q: %v after %d calls", stdout, err, calls)
		}
	}
}

func TestCLINoticesAreWholeLines(t *testing.T) {
	events, _ := printer{stderr: []string{"one\ntwo\nsec", "ret\r\n", "\n", "last"}}.run(sdk.CLI{})
	if want := []sdk.Event{sdk.Notice{Text: "one\ntwo"}, sdk.Notice{Text: "secret"}, sdk.Notice{Text: "last"}}; !slices.Equal(events, want) {
		t.Errorf("events: %q", events)
	}
}

func TestCLIStderrFloodIsBounded(t *testing.T) {
	for _, unit := range []string{"line\n", "word ", "xxxxx"} {
		flood := slices.Repeat([]string{strings.Repeat(unit, 10_000)}, 200)
		events, err := printer{stderr: append(flood, "the end"), code: 1}.run(sdk.CLI{})
		total, last := 0, ""
		for _, event := range events {
			last = event.(sdk.Notice).Text
			if total += len(last); len(last) > 64<<10 {
				t.Errorf("%q: a notice of %d bytes", unit, len(last))
			}
		}
		if len(events) > 50 || total > 1<<20+4<<10 || !strings.HasSuffix(last, "the end") {
			t.Errorf("%q: %d notices of %d bytes in all", unit, len(events), total)
		}
		if err == nil || len(err.Error()) > 4<<10 || !strings.HasSuffix(err.Error(), "the end") {
			t.Errorf("%q: error %.80v", unit, err)
		}
	}
}

func TestCLIVerdict(t *testing.T) {
	judge := func(exit sdk.Exit, said string) error {
		if said == "bad" || exit.Code == 127 {
			return errors.New("judged")
		}
		return nil
	}
	for want, p := range map[string]printer{
		"judged":                       {stdout: []string{"bad\n"}},
		"the agent exited with code 2": {code: 2},
		"agent was not found in the sandbox (exit code 127). Install it with `get agent`": {code: 127},
	} {
		if _, err := p.run(sdk.CLI{Install: "get agent", Judge: judge}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkCLIFlood(b *testing.B) {
	const size = 200 << 20
	for shape, unit := range map[string]string{"short-lines": "0123456789abcde\n", "one-line": "x"} {
		piece := strings.Repeat(unit, (64<<10)/len(unit))
		flood := slices.Repeat([]string{piece}, size/len(piece))
		bench := func(name string, p printer, parse func([]byte) error) {
			b.Run(shape+"/"+name, func(b *testing.B) {
				b.SetBytes(size)
				b.ReportAllocs()
				for b.Loop() {
					cli := sdk.CLI{Argv: []string{"agent"}, Parse: parse}
					if err := cli.Run(b.Context(), &sdk.Iteration{Executor: p, Emit: func(sdk.Event) {}}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		bench("words", printer{stdout: flood}, nil)
		bench("parsed", printer{stdout: flood}, func([]byte) error { return nil })
		bench("stderr", printer{stderr: flood}, nil)
	}
}
