package dotenv

import (
	"slices"
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	for line, want := range map[string]string{
		`A="x y"`:                 "x y",
		`A='p\nq'`:                `p\nq`,
		`A="p\nq\r\t\\n\"\d"`:     "p\nq\r\t\\n\"\\d",
		`export A=1`:              "1",
		"\texport\tA \t= \t1\t":   "1",
		"A\u00a0=\u00a01\u00a0":   "1",
		`A=v # note`:              "v",
		`A=a#b`:                   "a#b",
		`A=#b`:                    "#b",
		`A= # note`:               "",
		`A=`:                      "",
		`A=""`:                    "",
		`A = " x # y " # "note"`:  " x # y ",
		`A=b=c==`:                 "b=c==",
		`A=$HOME ${B} $(id) it's`: "$HOME ${B} $(id) it's",
		`A=C:\new`:                `C:\new`,
		"A=\"one\n# two\nB=3\"":   "one\n# two\nB=3",
		"A='one\n\ntwo' # note":   "one\n\ntwo",
		`A="{"a":1}"`:             `{"a":1}`,
		`A="C:\dir\"`:             `C:\dir\`,
	} {
		got, err := Parse("# first\n\n" + line + "\nexport=\"z\"")
		if want := []Entry{{"A", want}, {"export", "z"}}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestRepeatedNamesKeepTheirOrder(t *testing.T) {
	got, err := Parse("B=1\nA=2\nB=3\n")
	if want := []Entry{{"B", "1"}, {"A", "2"}, {"B", "3"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		"hunter2":        `no "="`,
		"A: hunter2":     `no "="`,
		"sk-hunter2==":   "not a name",
		"=hunter2":       "not a name",
		"set A=hunter2":  "not a name",
		`A="hunter2`:     "not closed",
		`A='hunter2`:     "not closed",
		`A="x" hunter2`:  "text follows",
		"A=“hunter2”":    "curly",
		"hunter2=a\x00b": "NUL",
	} {
		_, err := Parse("M='1\n2'\n" + line + "\nZ=\"z\"\n")
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestValidName(t *testing.T) {
	for name, want := range map[string]bool{"A": true, "_a9": true, "": false, "9A": false, "A-B": false, "É": false} {
		if ValidName(name) != want {
			t.Errorf("ValidName(%q) = %v", name, !want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"A=1\nexport B = 'x\ny' # c", `A="\"\\"`, `A="`, "A= #"} {
		f.Add(seed)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := Parse(text)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, e := range entries {
			written.WriteString(e.Name + `="` + quote.Replace(e.Value) + "\"\n")
		}
		if again, err := Parse(written.String()); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%q read back as %q, %v", entries, again, err)
		}
	})
}
