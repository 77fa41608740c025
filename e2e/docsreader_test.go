package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// reader types a page's examples, in order, into a shell on a terminal.
type reader struct {
	*world
	page string
	// ahead are the examples that are yet to be typed, and last is the one before them.
	ahead []example
	last  example
	// blanks are pairs of a placeholder and what the reader types for it.
	blanks []string
	// launcher starts the shell, by default with only loopback for a network.
	launcher []string

	terminal *screen
	// since is where the output of the last command begins.
	since int
}

// newReader has a project, ~/my-project, whose tests pass, and Sandcastle on the PATH.
func newReader(t *testing.T, page string, examples []example) *reader {
	t.Helper()
	r := &reader{world: newWorld(t), page: page, ahead: examples}
	r.sh("mv ../repo ../my-project")
	r.repo = filepath.Join(r.home, "my-project")
	r.write("Makefile", "test:\n\ttest -e a.txt\n")
	r.write("package.json", `{"scripts": {"test": "test -e a.txt"}}`)
	r.write("task.md", "Do the task.\n")
	r.sh("git add .; git commit -q --amend -m first")
	r.onPath(testenv.Bin(t))
	r.onPath(r.path("../bin"))
	r.env = append(r.env, "npm_config_update_notifier=false", "npm_config_offline=true", "PAGER=cat")
	r.launcher = append(strings.Fields("unshare --user --map-current-user --keep-caps --net --pid --mount-proc --kill-child sh -ec"),
		testenv.Program(t, "ip")+` link set lo up; exec "$@"`, "sh")
	return r
}

func (r *reader) onPath(dir string) {
	for _, entry := range slices.Backward(r.env) {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			r.env = append(r.env, "PATH="+dir+":"+path)
			return
		}
	}
}

// needs puts programs of the user's own on the PATH.
func (r *reader) needs(programs ...string) *reader {
	for _, name := range programs {
		r.sh("mkdir -p ~/bin; ln -s '" + filepath.Join(usersProgram(r.t.(*testing.T), name), name) + "' ~/bin")
	}
	return r
}

// example returns the page's first block in a language.
func (r *reader) example(language string) string {
	r.t.Helper()
	blocks := blocksIn(r.t, language)
	i := slices.IndexFunc(blocks, func(b block) bool { return b.page == r.page })
	if i < 0 {
		r.t.Fatalf("%s has no example in %s", r.page, language)
	}
	return blocks[i].text
}

func (r *reader) fills(placeholder, value string) *reader {
	r.blanks = append(r.blanks, placeholder, value)
	return r
}

var (
	shellPrompt = regexp.MustCompile(`\[exit (\d+)\]`)
	escapes     = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|\r`)
)

func (r *reader) openTerminal() {
	r.t.Helper()
	s := r.newScreen().resize(200, 50)
	argv := slices.Concat(r.launcher, strings.Fields("setsid --ctty --wait bash --norc --noediting -o pipefail +H -i"))
	s.cmd = r.command(argv[0], argv[1:]...)
	s.cmd.Env = append(s.cmd.Environ(), "TERM=xterm-256color", "PS1=[exit $?]", "PS2=", "HISTFILE=/dev/null")
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.tty, s.tty, s.tty
	must(r.t, s.cmd.Start())
	r.t.Cleanup(func() {
		_ = s.cmd.Wait() // The test's end has killed it.
		if shown := escapes.ReplaceAllString(s.shown.String(), ""); r.t.Failed() {
			r.t.Logf("the terminal ends with:\n%s", shown[max(0, len(shown)-5000):])
		}
	})
	r.terminal = s
	r.ends(0)
}

// printed is what the terminal has shown since the last command was typed.
func (r *reader) printed() string {
	return escapes.ReplaceAllString(r.terminal.shown.String()[r.since:], "")
}

// types enters a command, and does not wait for it.
func (r *reader) types(command string) *reader {
	r.t.Helper()
	if r.terminal == nil {
		r.openTerminal()
	}
	r.since = len(r.terminal.shown.String())
	r.terminal.press(command + "\n")
	return r
}

// ends waits for the shell's prompt.
func (r *reader) ends(code int) *reader {
	r.t.Helper()
	r.eventually("the command to end", func() bool { return shellPrompt.MatchString(r.printed()) })
	if got := shellPrompt.FindStringSubmatch(r.printed())[1]; got != strconv.Itoa(code) {
		r.t.Fatalf("%s: a command exited with %s, want %d", r.page, got, code)
	}
	return r
}

// does runs a command that the page takes for granted.
func (r *reader) does(command string) *reader {
	r.t.Helper()
	return r.types(command).ends(0)
}

func (r *reader) sees(texts ...string) *reader {
	r.t.Helper()
	for _, text := range texts {
		r.eventually("the terminal to show "+text, func() bool { return strings.Contains(r.printed(), text) })
	}
	return r
}

func (r *reader) answers(question, keys string) *reader {
	r.t.Helper()
	r.sees(question).terminal.press(keys)
	return r
}

func (r *reader) typesNext() *reader {
	r.t.Helper()
	r.last, r.ahead = r.ahead[0], r.ahead[1:]
	return r.types(strings.NewReplacer(r.blanks...).Replace(r.last.command))
}

// reaches runs the examples before the next one that has this text.
func (r *reader) reaches(text string) *reader {
	r.t.Helper()
	before := slices.IndexFunc(r.ahead, func(e example) bool { return strings.Contains(e.command, text) })
	if before < 0 {
		r.t.Fatalf("%s has no further example with %q: mend its reading", r.page, text)
	}
	for range before {
		r.typesNext().ends(0)
	}
	return r
}

// starts goes on to the next example that has this text, and does not wait for it.
func (r *reader) starts(text string) *reader {
	r.t.Helper()
	return r.reaches(text).typesNext()
}

// runs goes on through the next example that has this text, which must print these.
func (r *reader) runs(text string, prints ...string) *reader {
	r.t.Helper()
	contains(r.t, r.starts(text).ends(0).printed(), prints...)
	return r
}

func (r *reader) runsTheRest() *reader {
	r.t.Helper()
	for len(r.ahead) > 0 {
		r.typesNext().ends(0)
	}
	return r
}

// printedAsShown compares, apart from their spacing, so many lines of the last example's output with the page's.
func (r *reader) printedAsShown(lines int) *reader {
	r.t.Helper()
	shown := strings.Split(r.last.output, "\n")[:lines]
	contains(r.t, unspaced(r.printed()), unspaced(strings.Join(shown, " ")))
	return r
}

func unspaced(text string) string { return strings.Join(strings.Fields(text), " ") }
