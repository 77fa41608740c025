package prompt

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// Each of these prints [value].
var exactScripts = []string{
	`printf '[%s]' {{A}}`,
	`printf '[%s]' '{{A}}'`,
	`printf '[%s]' "{{A}}"`,
	`printf %s [{{ A }}] # it's {{A}}`,
	`printf %s "$(printf %s '[{{A}}]')"`,
	`printf %s "$(printf %s "$( (printf '[%s]' {{A}}) )")"`,
	`: \' "\"" "'" '"' \# a#b; printf '[%s]' {{A}}`,
	`printf '[%s]' "$unset{{A}}"`,
	`printf '[%s]' ${unset:-{{A}}}`,
	`printf '[%s]' "${unset:-{{A}}}"`,
	`printf '[%s]' "${unset:-"{{A}}"}"`,
	`x=[{{A}}]{{A}}; printf %s "${x%{{A}}}"`,
	`x=${{A}}; y="${{A}}"; [ "$x" = "$y" ] && printf '[%s]' "${x#?}"`,
	`export X={{A}}; printf '[%s]' "$X"`,
	`for x in {{A}}; do printf '[%s]' "$x"; done`,
	`f() { printf '[%s]' "$1"; }; f {{A}}`,
	`if [ {{A}} = "{{A}}" ]; then printf '[%s]' {{A}}; fi`,
	`printf %s "$(case x{{A}} in (y) ;; z|x{{A}}) printf '[%s]' {{A}};; esac)"`,
	`2>/dev/null env X={{A}} printf '[%s]' {{A}} 2>&1 | cat`,
	`sh -c 'printf "[%s]" "$1"' sh {{A}}`,
	`: $((1 + (2 * 3))); printf '[%s]' {{A}}`,
	"printf '[%s]' \\\n  {{A}}",
	"cat <<END\n[{{A}}]\nEND",
	"cat <<-END | cat\n\t[$(printf %s {{A}}.)]\n\tEND",
	": <<'ONE' <<TWO\nit's $(\nONE\n\"{{A}}\nTWO\nprintf '[%s]' {{A}}",
}

var hostileValues = []string{
	"", " ", "a  b", "*", "'", `"`, `\`, "\n", "\t", "-n", "~", "#", "}", ")", "%s", "é🏰", "\x01", "\x7f", "$HOME", "{{A}}", "\nEND\n",
	"$(touch marker)", "`touch marker`", "; touch marker;", "'; touch marker; '", `"; touch marker; "`,
	"a[$(touch marker)]", "\ntouch marker\n",
}

// shells returns the installed ways to be sh.
func shells(t *testing.T) [][]string {
	var found [][]string
	for _, argv := range [][]string{{"dash"}, {"bash"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(argv[0]); err == nil {
			found = append(found, argv)
		}
	}
	if len(found) == 0 {
		testenv.Missing(t, "dash, bash or busybox")
	}
	return found
}

// runIn returns what e prints, and whether it made the file "marker".
func runIn(dir string, shell []string, e Expression) (output string, marked bool) {
	cmd := exec.Command(shell[0], append(shell[1:], e.Argv[1:]...)...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH")}, e.Env...)
	printed, _ := cmd.CombinedOutput()
	return string(printed), os.Remove(filepath.Join(dir, "marker")) == nil
}

func compileScript(script, value string) (Expression, error) {
	template, err := Compile("!`"+script+"`", map[string]string{"A": value}, nil)
	if err != nil {
		return Expression{}, err
	}
	return template.expressions[0], nil
}

func checkExact(t rapid.TB, dir string, shells [][]string, script, value string) {
	e, err := compileScript(script, value)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	want := "[" + value + "]"
	if strings.Contains(script, "{{A}}.") {
		want = "[" + value + ".]"
	}
	for _, shell := range shells {
		if got, marked := runIn(dir, shell, e); strings.TrimSuffix(got, "\n") != want || marked {
			t.Errorf("%s: %s printed %q, want %q (ran a command: %v)", shell, e.Argv[2], got, want, marked)
		}
	}
}

func TestArgumentsArriveExactly(t *testing.T) {
	dir, shells := t.TempDir(), shells(t)
	for _, script := range exactScripts {
		checkExact(t, dir, shells, script, strings.Join(hostileValues, ""))
	}
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostileValues), 0, 4).Draw(t, "value"), "")
		checkExact(t, dir, shells, rapid.SampledFrom(exactScripts).Draw(t, "script"), value)
	})
}

func TestNoNestingStartsACommand(t *testing.T) {
	frames := []string{
		"@", "'@'", `"@"`, "$(@)", "echo @", "(@)", "{ @; }", "$((@))", "((@))", "${x:-@}", "${PATH:@}", "${x[@]}", "$[@]", "$'@'",
		"x=@", "@; $x", "@; : $((x))", ": | @", "! @", "2>&1 @", ": >&@", "env @", "eval @", "sh -c @", "[ -v @ ]", "[[ @ -eq 1 ]]",
		"case a in a) @;; esac", "for x in @; do :; done", "cat <<E\n@\nE\n", "# @\n", "printf @ x", "unset @", "f() { @; }; f",
	}
	dir, shells := t.TempDir(), shells(t)
	rapid.Check(t, func(t *rapid.T) {
		script := "{{A}}"
		for _, frame := range rapid.SliceOfN(rapid.SampledFrom(frames), 1, 4).Draw(t, "frames") {
			script = strings.Replace(frame, "@", script, 1)
		}
		for _, value := range []string{"touch marker", "PATH[$(touch marker)]", "-vx[$(touch marker)]", `'";touch marker;"';touch marker;'`} {
			e, err := compileScript(script, value)
			if err != nil {
				return
			}
			for _, shell := range shells {
				if _, marked := runIn(dir, shell, e); marked {
					t.Fatalf("%s: %s ran %q", shell, e.Argv[2], value)
				}
			}
		}
	})
}

func TestUnsafePlacesAreRefused(t *testing.T) {
	for want, scripts := range map[string][]string{
		"name of a command": {
			"{{A}}", `"{{A}}" x`, "./bin/{{A}}", "a; {{A}}", "a | {{A}}", "a && X=1 {{A}}", "2>f {{A}}", "echo $({{A}})", "$(echo {{A}})",
			"if {{A}}; then :; fi", "case a in a) {{A}};; esac", "for x do {{A}}; done", "f() {{A}}", "env -i X=1 {{A}}",
			"timeout -s KILL 5s {{A}}", "sudo -u bob {{A}}", "exec {{A}}", "find . -exec {{A}} +", "a[{{A}}]=1",
		},
		"in the code that":   {"sh -c 'echo {{A}}'", "/bin/bash -eo pipefail -c {{A}}", "xargs sh -c {{A}}", ". {{A}}", `python3 -c 'x="{{A}}"'`, "awk -F , '/{{A}}/'"},
		"runs its input":     {"echo {{A}} | sh", "sh <<E\n{{A}}\nE", "echo {{A}} | . /dev/stdin"},
		"name of a variable": {"read {{A}}", "export {{A}}=1", "unset {{A}}", "[ -v {{A}} ]", "test {{A}} {{A}}"},
		"arithmetic":         {"echo $(({{A}} + 1))", `echo "$(( $(echo {{A}}) ))"`},
		"sets variables":     {"x={{A}}; echo $((x))", "x={{A}}; $x", `set -- {{A}}; "$@"`, "echo {{A}} | { read x; echo ${!x}; }"},
		"that uses":          {"eval echo {{A}}", "trap {{A}} EXIT", "let x={{A}}", "[[ {{A}} -eq 1 ]]", "printf -v {{A}} x"},
		"here-document":      {"cat <<{{A}}\nx", "cat <<'E'\n{{A}}\nE"},
		"not a whole number": {
			"echo ${x:{{A}}}", "echo $[{{A}}]", "((1 + {{A}}))", "echo >&{{A}}", "printf {{A}} x", "OPTIND={{A}}", "a=(x [{{A}}]=1)",
			"echo $'{{A}}'", "echo $\\\n(( 1 + {{A}} ))",
		},
	} {
		for _, script := range scripts {
			_, err := compileScript(script, "text")
			if err == nil || !strings.Contains(err.Error(), "{{A}}") || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", script, err, want)
			}
		}
	}
}

func TestEverydayCommandsAreAccepted(t *testing.T) {
	for _, script := range []string{
		"git diff {{A}}...HEAD -- ':!*.lock' | head -n 500",
		`gh issue view {{A}} --json title --jq '"\(.title) {{A}}"' 2>/dev/null || echo "no {{A}}"`,
		"$HOME/bin/tool {{A}}", "LC_ALL=C grep -r {{A}} . > {{A}}.txt", "timeout 10 make {{A}}", "ls | xargs -n 1 grep {{A}}",
		"python3 -m pytest {{A}}", "bash scripts/show.sh {{A}}", "awk -v x={{A}} '$1 == x' f", "diff <(ls {{A}}) {{A}}",
		"x=$(git rev-parse {{A}}); [ {{A}} != main ] && git show $x",
	} {
		if _, err := compileScript(script, "text"); err != nil {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestNumbersWorkInArithmetic(t *testing.T) {
	e, err := compileScript(`echo $(( {{A}} * 2 )) "$((1-{{A}}))" '\{{A}}'`, "-21")
	if err != nil {
		t.Fatal(err)
	}
	for _, shell := range shells(t) {
		if got, _ := runIn(t.TempDir(), shell, e); got != "-42 22 {{A}}\n" {
			t.Errorf("%s printed %q", shell, got)
		}
	}
}
