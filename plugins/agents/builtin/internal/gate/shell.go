package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScript keeps the parser's recursion far from the stack's end.
	maxScript = 256 << 10
	// maxNesting is how many shells deep a script is followed.
	maxNesting = 4
	// maxWrapped is how many words into a wrapper's arguments the command may start.
	maxWrapped = 32
)

var (
	shells = []string{"sh", "bash", "dash", "zsh", "ksh"}
	// wrappers run the command that their arguments end with.
	wrappers = []string{"env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "setsid", "stdbuf", "time", "timeout", "xargs", "find", "watch", "busybox"}
)

// script is a shell command, taken apart.
type script struct {
	commands []command
	// redirected are the files that it reads or writes by itself.
	redirected []string
	// hasEffects says that it does more than run its commands: it writes a file, sets a
	// variable or defines a function.
	hasEffects bool
	unreadable bool
}

type command []word

type word struct {
	text string
	// fixed is false if the shell works the word out when it runs.
	fixed bool
}

func parse(text string) script {
	var s script
	s.read(text, 0)
	return s
}

func (s *script) read(text string, depth int) {
	if len(text) > maxScript || depth > maxNesting {
		s.unreadable = true
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		s.unreadable = true
		return
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			s.add(node.Args, depth)
		case *syntax.Redirect:
			s.redirect(node)
		case *syntax.ParamExp:
			// Other forms can assign, or evaluate a value as code.
			s.hasEffects = s.hasEffects || node.Exp != nil || node.Index != nil || node.Slice != nil || node.Excl
		case *syntax.Assign, *syntax.FuncDecl, *syntax.DeclClause, *syntax.ForClause, *syntax.LetClause,
			*syntax.ArithmCmd, *syntax.ArithmExp, *syntax.TestClause, *syntax.CoprocClause:
			s.hasEffects = true
		}
	}
}

func (s *script) add(arguments []*syntax.Word, depth int) {
	var c command
	for _, argument := range arguments {
		c = append(c, wordOf(argument))
	}
	if c == nil {
		return
	}
	s.commands = append(s.commands, c)
	for _, start := range c.starts() {
		inner := start.innerScript()
		var texts []string
		for _, w := range inner {
			texts, s.unreadable = append(texts, w.text), s.unreadable || !w.fixed
		}
		if inner != nil {
			s.read(strings.Join(texts, " "), depth+1)
			return
		}
	}
}

func (s *script) redirect(r *syntax.Redirect) {
	target := wordOf(r.Word)
	switch {
	case r.Op == syntax.Hdoc, r.Op == syntax.DashHdoc, r.Op == syntax.WordHdoc:
	case target.fixed && target.text == "/dev/null":
	case target.fixed && (r.Op == syntax.DplOut || r.Op == syntax.DplIn) && strings.Trim(target.text, "0123456789-") == "":
	default:
		s.redirected = append(s.redirected, target.text)
		s.hasEffects = s.hasEffects || r.Op != syntax.RdrIn || !target.fixed || strings.HasPrefix(target.text, "/dev/")
	}
	s.hasEffects = s.hasEffects || r.N != nil && strings.HasPrefix(r.N.Value, "{")
}

// words are all that could name a file.
func (s script) words() []string {
	names := slices.Clone(s.redirected)
	for _, c := range s.commands {
		for _, w := range c {
			names = append(names, w.text)
			if _, value, found := strings.Cut(w.text, "="); found {
				names = append(names, value)
			}
		}
	}
	return names
}

func wordOf(w *syntax.Word) word {
	var text strings.Builder
	fixed := true
	var add func(parts []syntax.WordPart, quoted bool)
	add = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				fixed = fixed && (quoted || part.Value == "[" || part.Value == "{}" || !strings.ContainsAny(part.Value, "*?[{"))
				text.WriteString(unescape(part.Value, quoted))
			case *syntax.SglQuoted:
				fixed = fixed && !part.Dollar
				text.WriteString(part.Value)
			case *syntax.DblQuoted:
				add(part.Parts, true)
			default:
				fixed = false
			}
		}
	}
	add(w.Parts, false)
	return word{text.String(), fixed}
}

func unescape(text string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// starts returns the command and, if it is a wrapper, all that it might run.
func (c command) starts() []command {
	starts := []command{c}
	if slices.Contains(wrappers, path.Base(c[0].text)) {
		for i := 1; i < min(len(c), maxWrapped); i++ {
			starts = append(starts, c[i:])
		}
	}
	return starts
}

// innerScript returns the words that the command has a shell run.
func (c command) innerScript() command {
	if c[0].text == "eval" && len(c) > 1 {
		return c[1:]
	}
	if !slices.Contains(shells, path.Base(c[0].text)) {
		return nil
	}
	asked := false
	for i, w := range c[1:] {
		if asked && !w.isOption() {
			return c[i+1 : i+2]
		}
		asked = asked || w.isOption() && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
	}
	return nil
}

func (w word) isOption() bool { return strings.HasPrefix(w.text, "-") }

func (w word) fits(glob string) bool {
	// In a word, unlike a path, * takes in slashes.
	flat := strings.NewReplacer("/", "\x00")
	return glob == "*" || w.fixed && doublestar.MatchUnvalidated(flat.Replace(glob), flat.Replace(w.text))
}

func (c command) startsWith(globs []string) bool {
	return len(c) >= len(globs) && slices.EqualFunc(c[:len(globs)], globs, word.fits)
}

// mayRun sees through a program's folder, wrappers, and options between the words.
func (c command) mayRun(globs []string) match {
	found := no
	for i, start := range c.starts() {
		program := start[0]
		switch {
		case !program.fixed && i == 0:
			found = perhaps
		case program.fits(globs[0]), word{path.Base(program.text), program.fixed}.fits(globs[0]):
			found = max(found, start[1:].goesOn(globs[1:]))
		}
	}
	return found
}

func (c command) goesOn(globs []string) match {
	found, afterOption := no, false
	for _, w := range c {
		switch {
		case len(globs) == 0:
			return yes
		case w.fits(globs[0]):
			globs = globs[1:]
		case !w.fixed:
			found = perhaps
		case !w.isOption() && !afterOption && !strings.HasPrefix(globs[0], "-"):
			return found
		}
		afterOption = w.isOption()
	}
	if len(globs) == 0 {
		return yes
	}
	return found
}
