package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func loaded(t testing.TB, script string) *Pipeline {
	t.Helper()
	folder := filepath.Join(t.TempDir(), ".sandcastle")
	err := os.Mkdir(folder, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, "main.star"), []byte(script), 0o644)
	}
	config, configErr := core.LoadConfig(filepath.Dir(folder))
	p, loadErr := Load(config, "")
	if err != nil || configErr != nil || loadErr != nil {
		t.Fatal(err, configErr, loadErr)
	}
	return p
}

// printedBy keeps no lock of its own, so the race detector sees two threads that interpret at once.
func printedBy(t *testing.T, script string) (printed []string) {
	t.Helper()
	options := Options{Print: func(text string) { printed = append(printed, text) }, Warn: func(string) {}}
	if err := loaded(t, script).Run(t.Context(), options, &Ledger{}); err != nil {
		t.Fatal(err)
	}
	return printed
}

func TestThreadsShareValuesAndKeepToTheirLimits(t *testing.T) {
	got := printedBy(t, `
count = {"sum": 0, "now": 0, "most": 0}
def leaf():
    for _ in range(50):
        count["sum"] += 1
def work(i):
    count["now"] += 1
    count["most"] = max(count["most"], count["now"])
    parallel([leaf] * 20, limit=5)  # Waiting for these lets the others in.
    count["now"] -= 1
    return 10 // (i % 10)
outcomes = parallel([lambda i=i: work(i) for i in range(100)], limit=7)
print(count["sum"], count["now"], count["most"] <= 7)
print([o.value for o in outcomes[:4]], len([o for o in outcomes if o.ok]), outcomes[0].error.split(".star")[1].split("\n")[0], parallel([]))
`)
	if want := []string{"100000 0 True", "[None, 10, 5, 3] 90 :11: floored division by zero []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParallelHasLimits(t *testing.T) {
	got := printedBy(t, `
def deeper():
    o = parallel([deeper])[0]
    return o.value or o.error
print(deeper())
print(parallel([lambda: parallel([len] * 10000)])[0].error)
`)
	if !strings.Contains(got[0], "nested more than 16 deep") || !strings.Contains(got[1], "give a limit") {
		t.Errorf("got %q", got)
	}
}

func TestTheSurveyEndsOnAnyScript(t *testing.T) {
	repeated := func(first, format string) string {
		for i := range 100 {
			first += "\n" + fmt.Sprintf(format, i+1, i)
		}
		return first + "\nrun(prompt=v100)"
	}
	for _, script := range []string{
		repeated("v0 = [1]", "v%d = [v%d, v%[2]d]"),
		repeated("v0 = 'x'", "v%d = v%d + v%[2]d"),
		repeated("v0 = 9", "v%d = v%d * v%[2]d"),
		repeated("def v0(): run()", "def v%d(): [v%d() for _ in [1, 2, 3, 4, 5, 6, 7, 8, 9]]"),
		"a = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n[run() " + strings.Repeat("for _ in a ", 40) + "]",
		"a = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n" + func() (loops string) {
			for i := range 40 {
				loops += strings.Repeat(" ", i) + fmt.Sprintf("for v%d in a:\n", i)
			}
			return loops + strings.Repeat(" ", 40) + "pass"
		}(),
		"list(range(1 << 60))\nx = 'x' * 1000000000\ny = 1 << 500",
	} {
		p := loaded(t, script)
		if err := append(p.Findings, surveyOf(p, nil).found...).Err(); err != nil {
			t.Errorf("%.40q: %v", script, err)
		}
	}
}

// The survey is given scripts that parse but do not resolve, and must not panic on any.
func FuzzSurvey(f *testing.F) {
	for _, seed := range []string{
		"def f(a, b=1, *c, d, **e): return a\nf(1, d=2, **{'x': [1]})[0].y = 3",
		"def f(*, a, a, 1): pass", "def f(**a, *, **b): pass\nf()", "f(x)[1:], (a, b) = 1, 2", "1 = 2\nx.y += 1\nfor 1 in []: pass",
		"load('a.star', 'b')\nif b:\n  load('c.star', d='e')\nreturn\nbreak", "run(*1, **2)\nargs.get()\n{}.get()\n[][0]\n''[-1]\n{[]: 1}",
		"x = lambda *a: lambda: -a if not a else {k: v for k, v in a}\nx()()", "while x or y and z: continue",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		p := &Pipeline{config: &core.Config{}}
		p.add(core.PipelineScript{Path: filepath.Join(os.DevNull, "main.star"), Text: script}, nil)
		for _, finding := range surveyOf(p, nil).found {
			if finding.Line < 1 && !finding.Warning {
				t.Errorf("it has no line: %v", finding)
			}
		}
	})
}
