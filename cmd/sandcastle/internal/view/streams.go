// Package view shows runs to a person.
package view

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Streams are the program's ends of the terminal, or of whatever is in its place.
type Streams struct {
	In       io.Reader
	Out, Err Output

	inIsTerminal bool
}

// Output is a stream that knows what it can display.
type Output struct {
	io.Writer
	// Live is set if lines can be redrawn.
	Live, Colour bool
	terminal     bool
}

// Standard returns the process's own streams.
func Standard() Streams {
	return Streams{In: os.Stdin, Out: outputTo(os.Stdout), Err: outputTo(os.Stderr), inIsTerminal: term.IsTerminal(int(os.Stdin.Fd()))}
}

func outputTo(file *os.File) Output {
	live := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return Output{Writer: file, Live: live, Colour: live && os.Getenv("NO_COLOR") == "", terminal: term.IsTerminal(int(file.Fd()))}
}

// CanAsk reports whether somebody is there to answer a question.
func (s Streams) CanAsk() bool { return s.inIsTerminal && s.Err.Live }

// Confirm asks a question to which anything but yes means no.
func (s Streams) Confirm(question string) bool {
	fmt.Fprint(s.Err, question, " [y/N] ")
	answer, _ := bufio.NewReader(s.In).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// Style is a terminal's code for a colour or a weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text, if the output has colour.
func (o Output) Paint(style Style, text string) string {
	if !o.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}
