package prompt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var builtins = map[string]string{"SOURCE_BRANCH": "work", "TARGET_BRANCH": "main"}

func showSource(_ context.Context, e Expression) (string, error) {
	return "<" + e.Source + ">\n\n", nil
}

func mustCompile(t *testing.T, text string, args map[string]string) *Template {
	t.Helper()
	template, err := Compile(text, args, builtins)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return template
}

func TestSyntax(t *testing.T) {
	args := map[string]string{"A": "1", "EVIL": "!`id` {{A}} <!--", "BANG": "!"}
	for text, want := range map[string]string{
		"{{A}} {{ A\t}} {{TARGET_BRANCH}}":     "1 1 main",
		"{{{A}}} ${{A}} `{{A}}`":               "{1} $1 `1`",
		"{{EVIL}} !`a` -->":                    "!`id` {{A}} <!-- <a> -->",
		"{{BANG}}`id`":                         "!`id`",
		"\\{{B}} \\!`id` !`a` C:\\dir":         "{{B}} !`id` <a> C:\\dir",
		"!`a`!`b`\nx=!`c\nd` (!` e `)":         "<a><b>\nx=<c\nd> (< e >)",
		"!`echo {{A}} \\{{B}}`":                "<echo {{A}} \\{{B}}>",
		"`code` !`a` `vec!` !`./b`":            "`code` <a> `vec!` <./b>",
		"```diff\n!`git diff`\n```":            "```diff\n<git diff>\n```",
		"a stray ` and !`a`":                   "a stray ` and <a>",
		"a stray `\n\nx=!`a`":                  "a stray `\n\nx=<a>",
		"<!-- !`a` {{A}}\n!`b -->!`c`":         "<!-- !`a` 1\n!`b --><c>",
		"a stray ` <!-- !`a` -->":              "a stray ` <!-- !`a` -->",
		"`<!--` !`a` `-->`":                    "`<!--` <a> `-->`",
		"<!-- never closed !`a`":               "<!-- never closed <a>",
		"<!--> !`a` <!-- x --> <!-- !`b` -->.": "<!--> <a> <!-- x --> <!-- !`b` -->.",
	} {
		if got, err := mustCompile(t, text, args).Expand(t.Context(), showSource); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestPlainText(t *testing.T) {
	for _, text := range []string{
		"", "{{ .Values.x }} ${{ secrets.X }} {{}} {{1}} {{a b}} {{ open",
		"use `foo!` and `bar`", "`!` or `?`", "`a !`, `b`", "`save!`s and `x`", "`f()!`.",
		"use `foo\nbar!` and `baz`", "use `foo\nbar` and `baz!` or `x`",
		"``foo!`` and ``bar``", "```\nhi!```", "Wow!` said `x`", "the end !`",
	} {
		if got, err := mustCompile(t, text, nil).Expand(t.Context(), showSource); got != text || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	one := func(name, value string) map[string]string { return map[string]string{name: value} }
	for _, c := range []struct {
		text string
		args map[string]string
		want string
	}{
		{"{{B}} !`echo $(({{C}}))` {{B}} {{A}}", nil, "no value for {{B}}, {{C}}, {{A}};"},
		{"", one("SOURCE_BRANCH", "x"), "SOURCE_BRANCH has the name of a built-in"},
		{"", one("a-b", "x"), `named "a-b"`},
		{"", one("", "x"), `named ""`},
		{"a\n\n!`date", nil, "line 3: the shell expression has no closing backtick"},
		{"!`date\n\nThen use `make`.", nil, "line 1: the shell expression has no closing backtick"},
		{"!`date\n!`ls`", nil, "line 1: the shell expression has no closing backtick"},
		{"a\n!`echo '{{A}}`", one("A", "x"), "line 2: the shell expression does not close its single quote"},
		{"!`echo {{A}}`", one("A", "a\x00"), "NUL"},
		{"!`echo {{A}}`", one("A", strings.Repeat("x", maxValues+1)), "limit of 120 KiB"},
		{"!`echo " + strings.Repeat("{{A}}", maxScript/10) + "`", one("A", "x"), "limit of 120 KiB"},
		{"!`echo " + strings.Repeat("$(echo ", 99) + "{{A}}`", one("A", "x"), "more than 32 deep"},
		{strings.Repeat("!`a`", maxExpressions+1), nil, "at most 1024"},
		{strings.Repeat("{{A}}", 33), one("A", strings.Repeat("x", 1<<20)), "limit of 32 MiB"},
	} {
		if _, err := Compile(c.text, c.args, builtins); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestUnusedAndContains(t *testing.T) {
	template := mustCompile(t, "<{{TAG}}> a!`echo {{IN}} <other>`b", map[string]string{"TAG": "result", "IN": "", "Z": "", "Y": ""})
	if got := template.Unused(); !slices.Equal(got, []string{"Y", "Z"}) {
		t.Errorf("unused: %q", got)
	}
	for s, want := range map[string]bool{"<result>": true, "<other>": false, "ab": false} {
		if template.Contains(s) != want {
			t.Errorf("Contains(%q) = %v", s, !want)
		}
	}
}

func TestLiteral(t *testing.T) {
	const text = "{{A}} \\{{ !`id` \x00\xff\r\n\n"
	if got, err := Literal(text).Expand(t.Context(), showSource); got != text || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestExpandRunsSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		release := make(chan struct{})
		go func() {
			synctest.Wait()
			if n := started.Load(); n != maxParallel {
				t.Errorf("%d expressions ran at once", n)
			}
			close(release)
		}()
		got, err := mustCompile(t, strings.Repeat("!`a` ", 100), nil).Expand(t.Context(), func(context.Context, Expression) (string, error) {
			started.Add(1)
			<-release
			return "\n{{X}} !`b`\n", nil
		})
		if got != strings.Repeat("\n{{X}} !`b` ", 100) || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestExpandStopsAtTheFirstFailure(t *testing.T) {
	failure := errors.New("exit 7")
	template := mustCompile(t, "!`wait` !`fail`"+strings.Repeat(" !`wait`", 200), nil)
	var started atomic.Int64
	_, err := template.Expand(t.Context(), func(ctx context.Context, e Expression) (string, error) {
		started.Add(1)
		if e.Source == "fail" {
			return "", failure
		}
		<-ctx.Done()
		return "", ctx.Err()
	})
	if !errors.Is(err, failure) || started.Load() > maxParallel {
		t.Errorf("got %v after starting %d", err, started.Load())
	}
}

func TestExpandHoldsTheLimit(t *testing.T) {
	half := strings.Repeat("x", Limit/2)
	run := func(context.Context, Expression) (string, error) { return half, nil }
	if got, err := mustCompile(t, "!`a`!`b`", nil).Expand(t.Context(), run); len(got) != Limit || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(got), err)
	}
	if _, err := mustCompile(t, "!`a` !`b`", nil).Expand(t.Context(), run); !errors.Is(err, errTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range append([]string{"$(( {{A}} ))", "a` <!-- \\{{A}} --> !`b"}, exactScripts...) {
		f.Add("{{A}} !`" + seed + "`")
	}
	f.Fuzz(func(t *testing.T, text string) {
		const value = "\u2603 the value"
		template, err := Compile(text, map[string]string{"A": value}, builtins)
		if err != nil || strings.Contains(text, "\u2603") {
			return
		}
		for _, e := range template.expressions {
			_, names := splitCommand(e.Source)
			if script := e.Argv[2]; strings.Contains(script, value) || strings.Count(script, "${"+variablePrefix) < len(names) {
				t.Errorf("%q became %q", e.Source, script)
			}
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "Fix `this` in {{TARGET_BRANCH}}.\n", "braces": "{{ ", "comments": "<!--", "code": "`a!` ", "spaces": "\n ",
	} {
		text := strings.Repeat(unit, 8<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Compile(text, nil, builtins); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
