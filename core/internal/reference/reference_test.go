package reference

import (
	"strings"
	"testing"
)

// stored was written by version 1, and every later release must read it.
const stored = "sbx1_yra37mfw_a_s8ETL8dVfUWUyYgBhMWIyAGgA_wFGv0idIHLE"

func TestAStoredReferenceIsRead(t *testing.T) {
	if text := New("e2b", "a1b2", []byte("h\x00\xff"), "team").String(); text != stored {
		t.Errorf("written as %s", text)
	}
	got, err := Parse(" " + stored + "\r\n")
	if err != nil || got.Provider != "e2b" || got.ID != "a1b2" || string(got.Handle) != "h\x00\xff" || !got.In("team") || got.In("") || got.In("Team") {
		t.Errorf("read as %+v, %v", got, err)
	}
}

func TestNoCutOrChangeGoesUnnoticed(t *testing.T) {
	bad := []string{stored + "A", stored + strings.Repeat(" ", maxLength), New("e2b", "../up", nil, "").String(), New("", "a1", nil, "").String()}
	for i := range len(stored) {
		bad = append(bad, stored[:i], stored[:i]+stored[i+1:])
		for c := byte('!'); c <= '~'; c++ {
			if c != stored[i] {
				bad = append(bad, stored[:i]+string(c)+stored[i+1:])
			}
		}
	}
	for _, text := range bad {
		if got, err := Parse(text); err == nil {
			t.Fatalf("%.100q was read as %+v", text, got)
		}
	}
	if _, err := Parse("sbx2_" + stored[len(prefix):]); err == nil || !strings.Contains(err.Error(), "version") {
		t.Errorf("a later version: %v", err)
	}
}
