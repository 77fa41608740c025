package dashboard

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// These are the only forms of import and export that the modules may use.
var (
	importLine = regexp.MustCompile(`(?m)^import \{ ([\w, ]+) \} from "\./([\w.-]+)";$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:const|class|(?:async )?function\*?) (\w+))`)
	otherForm  = regexp.MustCompile(`(?m)^(import|export)\b.*`)
)

// linker joins modules into one script, each in a scope of its own and after those that it imports.
type linker struct {
	read    func(name string) ([]byte, error)
	exports map[string][]string
	out     bytes.Buffer
}

func link(main string, read func(name string) ([]byte, error)) ([]byte, error) {
	l := &linker{read: read, exports: map[string][]string{}}
	if err := l.add(main, nil); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "\"use strict\";\n{\nconst modules = {};\n%s}\n", &l.out), nil
}

func (l *linker) add(name string, importers []string) error {
	if _, added := l.exports[name]; added {
		return nil
	} else if slices.Contains(importers, name) {
		return fmt.Errorf("%s imports itself, through %s", name, strings.Join(importers, ", "))
	}
	content, err := l.read(name)
	if err != nil {
		return err
	}
	source := strings.ReplaceAll(string(content), "\r\n", "\n")
	for _, found := range importLine.FindAllStringSubmatch(source, -1) {
		if err := l.add(found[2], append(importers, name)); err != nil {
			return err
		}
		for wanted := range strings.SplitSeq(found[1], ", ") {
			if !slices.Contains(l.exports[found[2]], wanted) {
				return fmt.Errorf("%s imports %s, which %s does not export", name, wanted, found[2])
			}
		}
	}
	var exports []string
	for _, found := range exportLine.FindAllStringSubmatch(source, -1) {
		exports = append(exports, found[2])
	}
	source = exportLine.ReplaceAllString(importLine.ReplaceAllString(source, `const { $1 } = modules["$2"];`), "$1")
	if line := otherForm.FindString(source); line != "" {
		return fmt.Errorf("%s has a line that cannot be linked: %s", name, line)
	}
	l.exports[name] = exports
	fmt.Fprintf(&l.out, "modules[%q] = (() => {\n%s\nreturn { %s };\n})();\n", name, source, strings.Join(exports, ", "))
	return nil
}
