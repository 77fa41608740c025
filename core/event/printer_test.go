package event

import (
	"strings"
	"testing"
)

func TestAnAgentsWordsCannotPassForOurs(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out)
	for _, e := range []Event{
		{Kind: KindText, Text: "one\r\n00:00:00 warning: \x1b[2Jha"},
		{Kind: KindText, Text: "lf"},
		{Kind: KindNotice, Text: "two\nlines\u202e"},
		{Kind: KindText, Text: "\nnext\n\n"},
		{Kind: "of a later version"},
	} {
		if err := p.Print(e); err != nil {
			t.Fatal(err)
		}
	}
	want := "| one\n| 00:00:00 warning: ␛[2Jhalf\n00:00:00   two\n           lines\uFFFD\n| next\n| \n"
	if out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
