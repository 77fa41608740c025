package shell

import (
	"strings"
)

// A role is what the next word of a command means.
type role int

const (
	commandName role = iota
	data
	wrapped      // the command that env, xargs and the like start, or their options
	program      // the code or the file that an interpreter runs, or its options
	variableName // after read, export and the like
	loopVariable
	loopKeyword // the "in" or "do" after a loop's variable
	format      // of printf
	testOperand
	caseSubject
	casePattern
)

// A command is what is known of the simple command that is being read.
type command struct {
	expects role
	name    string
	last    word
	lastArg bool // last holds an argument
}

func oneOf(text, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == text {
			return true
		}
	}
	return false
}

const (
	keywords     = "if then elif else fi while until do done esac { } !"
	wrappers     = "builtin busybox command doas env exec nice nohup setsid stdbuf sudo time timeout xargs"
	shells       = "sh ash bash dash ksh zsh"
	interpreters = ". source awk gawk mawk node perl php python python3 ruby"
	// These run text, or change what other words mean, wherever it came from.
	evaluators = "[[ alias compgen coproc declare enable eval function hash let mapfile readarray trap typeset"
	// bash evaluates what is assigned to these.
	liveVariables = "BASH_ENV BASHPID ENV HISTCMD OPTIND PS4 RANDOM SECONDS SRANDOM"
)

func (p *parser) endCommand(cmd *command) {
	if cmd.expects == program && oneOf(cmd.name, shells+" . source") {
		p.distrust("an expression in which " + cmd.name + " runs its input")
	}
	if cmd.expects != casePattern && cmd.expects != caseSubject && cmd.expects != loopKeyword {
		*cmd = command{}
	}
}

func (p *parser) addWord(cmd *command, w word) {
	switch cmd.expects {
	case commandName:
		p.firstWord(cmd, w)
	case wrapped:
		p.wrappedWord(cmd, w)
	case program:
		p.programWord(cmd, w)
	case variableName:
		p.variableWord(cmd, w)
	case loopVariable:
		p.variableWord(cmd, w)
		cmd.expects = loopKeyword
	case loopKeyword:
		if cmd.expects = commandName; w.text == "in" {
			cmd.expects = data
		}
	case format:
		p.formatWord(cmd, w)
	case testOperand:
		if cmd.last.text == "-v" || cmd.lastArg && w.text != "" && w.text[0] <= dynamic {
			p.numbersOnly(w.from, "where test may take it for the name of a variable")
			p.evaluates = true
		}
	case caseSubject:
		if cmd.last.text != "case" && w.text == "in" {
			cmd.expects = casePattern
		}
	case casePattern:
		if w.text == "esac" && !w.quoted {
			cmd.expects = commandName
		}
	case data:
		if cmd.name == "find" && oneOf(w.text, "-exec -execdir -ok -okdir") {
			cmd.expects = wrapped
		}
	}
	cmd.last, cmd.lastArg = w, w.from < len(p.refs)
}

func (p *parser) firstWord(cmd *command, w word) {
	if p.assignment(w) || !w.quoted && oneOf(w.text, keywords) {
		return
	}
	p.refuse(w.from, "as the name of a command")
	cmd.name = w.text[strings.LastIndexByte(w.text, '/')+1:]
	cmd.expects = data
	switch name := cmd.name; {
	case oneOf(name, evaluators):
		p.distrust("an expression that uses " + name)
	case name != "[" && strings.Contains(w.text, "["):
		p.distrust("an expression with an array")
	case strings.ContainsRune(name, dynamic):
		p.evaluates = true
	case oneOf(name, wrappers):
		cmd.expects = wrapped
	case oneOf(name, shells), oneOf(name, interpreters):
		cmd.expects = program
	case oneOf(name, "export getopts local read readonly unset wait"):
		cmd.expects = variableName
	case oneOf(name, "for select"):
		cmd.expects = loopVariable
	case oneOf(name, "test ["):
		cmd.expects = testOperand
	case name == "printf":
		cmd.expects = format
	case name == "case":
		cmd.expects = caseSubject
	case name == "set":
		p.stores = true
	}
}

// assignment reports whether w is NAME=value, and takes note of it.
func (p *parser) assignment(w word) bool {
	name, _, found := strings.Cut(w.text, "=")
	name = strings.TrimSuffix(name, "+")
	if !found || name == "" || strings.Trim(name, nameBytes) != "" {
		return false
	}
	p.sets(name)
	return true
}

func (p *parser) sets(variable string) {
	p.stores = true
	if oneOf(variable, liveVariables) {
		p.distrust("an expression that sets " + variable)
	}
}

func (p *parser) wrappedWord(cmd *command, w word) {
	isDuration := strings.Trim(w.text, "0123456789.smhd") == "" && strings.ContainsAny(w.text, "0123456789")
	switch {
	case strings.HasPrefix(w.text, "-"), isDuration,
		oneOf(cmd.last.text, "-a -C -d -E -g -I -k -L -n -P -s -u") && !oneOf(cmd.name, "command time"),
		cmd.name == "timeout" && cmd.last.text == "timeout" && w.text == string(hole):
		p.numbersOnly(w.from, "among the options of "+cmd.name)
	default:
		p.firstWord(cmd, w)
	}
}

func (p *parser) programWord(cmd *command, w word) {
	if strings.HasSuffix(cmd.name, "awk") && oneOf(cmd.last.text, "-v -F") {
		return
	}
	p.refuse(w.from, "in the code that "+cmd.name+" runs")
	p.evaluates = p.evaluates || strings.ContainsRune(w.text, dynamic)
	isOption := strings.HasPrefix(w.text, "-") || strings.HasPrefix(w.text, "+") ||
		oneOf(cmd.name, shells) && strings.HasPrefix(cmd.last.text, "-") && strings.HasSuffix(cmd.last.text, "o")
	if !isOption && !oneOf(w.text, "/dev/stdin /dev/fd/0") {
		cmd.expects = data
	}
}

func (p *parser) variableWord(cmd *command, w word) {
	if p.assignment(w) {
		return
	}
	p.refuse(w.from, "as the name of a variable")
	p.sets(w.text)
	p.evaluates = p.evaluates || strings.ContainsAny(w.text, "["+string(dynamic))
	if oneOf(cmd.name, "export local readonly") && strings.HasPrefix(w.text, "-") {
		p.distrust("an expression that gives options to " + cmd.name)
	}
}

// formatWord guards against bash's printf -v, which assigns to a variable.
func (p *parser) formatWord(cmd *command, w word) {
	cmd.expects = data
	switch {
	case strings.HasPrefix(w.text, "-v"):
		p.distrust("an expression that uses printf -v")
	case w.text != "" && (w.text[0] <= dynamic || w.text[0] == '-'):
		p.numbersOnly(w.from, "at the start of the format of printf (write printf %s first)")
		p.evaluates = p.evaluates || strings.ContainsRune(w.text, dynamic)
	}
}
