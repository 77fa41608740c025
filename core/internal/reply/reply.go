// Package reply finds a coder's script and a critic's advice in a model's words. Both are
// asked for as JSON in a tag, which many models give in a fence, bare, or not at all.
package reply

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// maxCandidates bounds the work on a text that is full of braces.
const maxCandidates = 200

var (
	objectStart = regexp.MustCompile(`\{\s*"`)
	pythonFence = regexp.MustCompile("(?ims)^(?:<solution>)?```(?:python3?|py)[ \t]*\r?\n(.*?)^```")
	// listed parts "a, b", and leaves "a[x,y]>=1,<2" whole.
	listed     = regexp.MustCompile(`(?:\[[^]]*]|, *[<>=!~]|[^,\n])+`)
	adviceTags = strings.NewReplacer("<critique>", "", "</critique>", "")
	escapes    = map[byte]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}
)

// Solution is a script, with what it needs installed.
type Solution struct {
	Script       string
	Requirements []string
}

// Coder returns the last script that is in JSON, or else the last in a fence of Python.
func Coder(words string) (found Solution, ok bool) {
	words = afterThinking(words)
	// A dict in a fenced script is no answer, but an object beside it may have its requirements.
	beside := pythonFence.ReplaceAllString(words, "")
	for _, o := range slices.Backward(objects(beside)) {
		if script := cmp.Or(o.Script, o.Code); strings.TrimSpace(script) != "" {
			if strings.HasPrefix(script, "```") {
				script = cmp.Or(lastFence(script), script)
			}
			return Solution{script, names(o.Requirements)}, true
		}
		if found.Requirements == nil {
			found.Requirements = names(o.Requirements)
		}
	}
	found.Script = lastFence(words)
	return found, strings.TrimSpace(found.Script) != ""
}

// Critic returns the last advice that is in JSON, or else all the words.
func Critic(words string) string {
	words = afterThinking(words)
	for _, o := range slices.Backward(objects(words)) {
		if o.Advice != "" {
			return o.Advice
		}
	}
	return strings.TrimSpace(adviceTags.Replace(words))
}

// afterThinking drops the drafts of a model that thinks aloud. The server may have dropped the opening tag.
func afterThinking(words string) string {
	if before, after, found := strings.Cut(words, "</think>"); found && (strings.HasPrefix(strings.TrimSpace(before), "<think>") || strings.HasPrefix(after, "\n")) {
		return after
	}
	return words
}

func lastFence(text string) (script string) {
	for _, fence := range pythonFence.FindAllStringSubmatch(text, -1) {
		script = fence[1]
	}
	return script
}

type object struct {
	Script       string          `json:"script"`
	Code         string          `json:"code"`
	Requirements json.RawMessage `json:"requirements"`
	Advice       string          `json:"advice"`
}

// objects returns those in a text that have a field of use, in order.
func objects(text string) (all []object) {
	starts, taken := objectStart.FindAllStringIndex(text, -1), 0
	for tried := 0; len(starts) > 0 && tried < maxCandidates; starts = starts[1:] {
		if at := starts[0][0]; at >= taken {
			var o object
			mended, size := balanced(text[at:])
			if tried++; json.Unmarshal(mended, &o) == nil && (o.Script+o.Code+o.Advice != "" || o.Requirements != nil) {
				all, taken = append(all, o), at+size
			}
		}
	}
	return all
}

// balanced returns the text up to the brace that closes its first, with the line breaks
// in its strings escaped, which models forget.
func balanced(text string) (mended []byte, size int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\' && i+1 < len(text):
			mended = append(mended, c)
			i++
		case c == '"':
			quoted = !quoted
		case quoted && c < ' ' && escapes[c] != "":
			mended = append(mended, escapes[c]...)
			continue
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
		if mended = append(mended, text[i]); depth == 0 {
			return mended, i + 1
		}
	}
	return nil, 0
}

// names takes a list, or one string. Anything else goes on as it is, to be refused as no name.
func names(requirements json.RawMessage) (all []string) {
	var text string
	switch {
	case requirements == nil || json.Unmarshal(requirements, &all) == nil:
		return all
	case json.Unmarshal(requirements, &text) == nil:
		return listed.FindAllString(text, -1)
	}
	return []string{string(requirements)}
}
