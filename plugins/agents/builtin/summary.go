package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
)

const (
	maxDigestLines = 300
	maxDigestFiles = 100

	summaryOpening = "<reminder>\nThe start of this conversation was removed to make room, and this is a record of it. Read files again before you rely on them.\n"
	summaryClosing = "</reminder>"
)

// digest is what is remembered of messages that are gone. It is bounded, and never changed in place.
type digest struct {
	first, latest string
	// lines tell what was said and done, and files what was changed: the latest last.
	lines, files []string
}

// with adds the first n messages.
func (d digest) with(messages []model.Message, n int) digest {
	d.lines, d.files = slices.Clone(d.lines), slices.Clone(d.files)
	calls := map[string]model.Part{}
	for _, message := range messages[:n] {
		for _, part := range message.Parts {
			switch {
			case part.Kind == model.Call:
				calls[part.ID] = part
			case part.Kind == model.Result:
				d.addCall(calls[part.ID], part)
			case part.Kind == model.Text && message.FromModel:
				d.lines = append(d.lines, "you said: "+oneLine(part.Text, 400))
			case part.Name == promptPart:
				d.first, d.latest = cmp.Or(d.first, part.Text), part.Text
				d.lines = append(d.lines, "the user said: "+oneLine(part.Text, 400))
			}
		}
	}
	d.lines, d.files = d.lines[max(0, len(d.lines)-maxDigestLines):], d.files[max(0, len(d.files)-maxDigestFiles):]
	return d
}

func (d *digest) addCall(call, result model.Part) {
	outcome := "gave"
	if result.Failed {
		outcome = "failed with"
	}
	d.lines = append(d.lines, fmt.Sprintf("%s %s %s: %s", call.Name, oneLine(call.Text, 160), outcome, oneLine(result.Text, 120)))
	var arguments struct{ Path string }
	if !result.Failed && slices.Contains([]string{"write_file", "edit_file", "delete_file"}, call.Name) && json.Unmarshal(model.Arguments(call), &arguments) == nil {
		d.files = append(slices.DeleteFunc(d.files, func(name string) bool { return name == arguments.Path }), arguments.Path)
	}
}

// summarize writes a digest in about so many bytes. The requests come first: without
// them the model would lose its task.
func (s *Session) summarize(ctx context.Context, d digest, room int) (string, error) {
	var out strings.Builder
	out.WriteString(summaryOpening)
	requests := slices.Compact([]string{d.first, d.latest})
	for i, request := range requests {
		text, err := s.fit(ctx, request, room/3*2/len(requests))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "\nThe %s request in it:\n%s\n", []string{"first", "last"}[i], text)
	}
	if files := latest(d.files, room/10); len(files) > 0 {
		fmt.Fprintf(&out, "\nFiles that you edited: %s\n", strings.Join(files, ", "))
	}
	if lines := latest(d.lines, room-out.Len()-noteBytes); len(lines) > 0 {
		fmt.Fprintf(&out, "\nIts last steps:\n- %s\n", strings.Join(lines, "\n- "))
	}
	return out.String() + summaryClosing, nil
}

// latest returns the last texts that fit in so many bytes.
func latest(texts []string, room int) []string {
	for i, text := range slices.Backward(texts) {
		if room -= len(text) + len("\n- "); room < 0 {
			return texts[i+1:]
		}
	}
	return texts
}
