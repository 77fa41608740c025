package prompt

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core/internal/prompt/shell"
)

const (
	// Linux takes at most 128 KiB in one argument or variable.
	maxScript = 120 << 10
	maxValues = 120 << 10

	variablePrefix = "SANDCASTLE_ARG_"
)

// newExpression makes a command in which each placeholder has become a
// reference to a variable, so that no value is ever part of the script.
func newExpression(source string, values *values) (Expression, error) {
	if len(source) > maxScript {
		return Expression{}, errLongScript
	}
	if strings.Contains(source, "\x00") {
		return Expression{}, errors.New("the shell expression holds a NUL byte; remove it")
	}
	pieces, names := splitCommand(source)
	args := make([]shell.Argument, len(names))
	for i, name := range names {
		args[i] = shell.Argument{Name: name, Variable: variablePrefix + name, Value: values.use(name)}
	}
	if len(values.missing) > 0 {
		// Compile is going to fail with the whole list.
		return Expression{}, nil
	}
	env, err := environment(args)
	if err != nil {
		return Expression{}, err
	}
	script, err := shell.Join(pieces, args)
	if err != nil {
		return Expression{}, err
	}
	if len(script) > maxScript {
		return Expression{}, errLongScript
	}
	return Expression{Source: source, Argv: []string{"sh", "-c", script}, Env: env}, nil
}

var errLongScript = fmt.Errorf("the shell expression is longer than the limit of %d KiB; move it into a script", maxScript>>10)

// splitCommand returns the names of the placeholders and the text around them.
func splitCommand(source string) (pieces, names []string) {
	var piece strings.Builder
	for source != "" {
		if name, size := placeholder(source); size > 0 {
			pieces, names = append(pieces, piece.String()), append(names, name)
			piece.Reset()
			source = source[size:]
		} else if rest, escaped := strings.CutPrefix(source, `\{{`); escaped {
			piece.WriteString("{{")
			source = rest
		} else {
			piece.WriteByte(source[0])
			source = source[1:]
		}
	}
	return append(pieces, piece.String()), names
}

func environment(args []shell.Argument) ([]string, error) {
	var env []string
	seen, size := map[string]bool{}, 0
	for _, arg := range args {
		if seen[arg.Name] {
			continue
		}
		seen[arg.Name] = true
		if size += len(arg.Value); size > maxValues {
			return nil, fmt.Errorf("with {{%s}}, the arguments of one shell expression pass the limit of %d KiB; use it outside the expression",
				arg.Name, maxValues>>10)
		}
		if strings.Contains(arg.Value, "\x00") || !utf8.ValidString(arg.Value) {
			return nil, fmt.Errorf("the value of {{%s}} holds a NUL byte or is not UTF-8, so a shell cannot take it; use it outside the expression", arg.Name)
		}
		env = append(env, arg.Variable+"="+arg.Value)
	}
	return env, nil
}
