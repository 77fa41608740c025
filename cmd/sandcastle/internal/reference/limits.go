package reference

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

//go:embed limits.txt
var limitList string

// Limits tabulates the limits with the values that the source gives them. It fails
// if the page that explains one lacks that figure.
func Limits(source string) (string, error) {
	var rows [][]string
	var failures error
	var doc, title, text string
	for line := range strings.Lines(limitList) {
		line, onlyHere := strings.CutPrefix(line, "+ ")
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0] == "#":
		case strings.HasSuffix(words[0], ".md"):
			doc, title = words[0], strings.Join(words[1:], " ")
			content, err := os.ReadFile(filepath.Join(source, "docs", doc))
			text, failures = strings.Join(strings.Fields(string(content)), " "), errors.Join(failures, err)
		default:
			figure, err := figureOf(filepath.Join(source, words[0]), words[1], words[2])
			if err == nil && !onlyHere && !states(text, figure) {
				err = fmt.Errorf("%s is %s, which docs/%s does not say", words[1], figure, doc)
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("limits.txt: %s: %w", words[0], err))
			}
			rows = append(rows, []string{fmt.Sprintf("[%s](../%s)", title, doc), strings.Join(words[3:], " "), figure})
		}
	}
	p := newPage("Limits on input and output", "Each figure is read from the constant in the source. An input past its limit is refused, and output is cut, unless the\n"+
		"topic's page says otherwise. The limits that you set yourself are on [cost and time](../limits.md), and\n"+
		"[timeouts](../configuration.md#timeouts). Those of a hosted service are on its own page.")
	p.table(rows, "Topic", "What", "At most")
	return p.String(), failures
}

type unit struct {
	size int64
	name string
}

// units are, for each kind of figure, those to try in turn.
var units = map[string][]unit{
	"count":   {{1, ""}},
	"bytes":   {{1 << 30, " GiB"}, {1 << 20, " MiB"}, {1 << 10, " KiB"}, {1, " bytes"}},
	"time":    {{int64(24 * time.Hour), " days"}, {int64(time.Second), " seconds"}},
	"seconds": {{24 * 60 * 60, " days"}, {1, " seconds"}},
}

func figureOf(dir, name, kind string) (string, error) {
	declared, err := readPackage(dir)
	if err != nil {
		return "", err
	}
	n, err := declared.number(name)
	if err != nil {
		return "", err
	}
	for _, u := range units[kind] {
		if n == u.size && kind == "time" {
			return "1" + strings.TrimSuffix(u.name, "s"), nil
		} else if n%u.size == 0 {
			return withCommas(n/u.size) + u.name, nil
		}
	}
	return "", fmt.Errorf("%s is no whole number of %s", name, kind)
}

func withCommas(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

// inWords is how a sentence may put a figure.
var inWords = map[string]string{"2": "twice", "3": "three", "4": "four", "5": "five", "10": "ten", "100": "hundred", "5,000,000": "5 million", "600 seconds": "600 s"}

func states(text, figure string) bool {
	pattern := figure
	if words := inWords[figure]; words != "" {
		pattern += "|" + words
	}
	return regexp.MustCompile(`[ (](` + pattern + `)([ ;)]|[,.]( |$))`).MatchString(text)
}
