// Package dotenv parses .env files. Nothing is expanded, and no error quotes
// the file: even what stands where a name should may be a pasted secret.
package dotenv

import (
	"errors"
	"fmt"
	"strings"
)

// An Entry is one NAME=value line.
type Entry struct{ Name, Value string }

// Parse returns the entries of text, which has LF line ends, in file order.
// A name that is given twice appears twice.
func Parse(text string) ([]Entry, error) {
	var entries []Entry
	for rest := text; rest != ""; {
		line, next, _ := strings.Cut(rest, "\n")
		if !isBlank(line) {
			entry, after, err := cutEntry(rest)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
			}
			entries, next = append(entries, entry), after
		}
		rest = next
	}
	return entries, nil
}

// ValidName reports whether a shell would take name as that of a variable.
func ValidName(name string) bool {
	for i, r := range name {
		letter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if !letter && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}

// isBlank reports whether line holds nothing but spaces and a comment.
func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func cutEntry(text string) (entry Entry, rest string, err error) {
	left, right, found := strings.Cut(text, "=")
	if !found || strings.Contains(left, "\n") {
		return Entry{}, "", errors.New(`there is no "="; write NAME=value, and put quotes around a value of several lines`)
	}
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if len(words) != 1 || !ValidName(words[0]) {
		return Entry{}, "", errors.New(`what stands before "=" is not a name; use letters, digits and _, and do not start with a digit`)
	}
	value, rest, err := cutValue(right)
	if err != nil {
		return Entry{}, "", err
	}
	if strings.Contains(value, "\x00") {
		return Entry{}, "", errors.New("the value holds a NUL byte, which no environment can carry; remove it")
	}
	return Entry{Name: words[0], Value: value}, rest, nil
}
