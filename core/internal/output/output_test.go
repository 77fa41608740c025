package output

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const listSchema = `{"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#/$defs/list"}},
	"$defs": {"list": {"type": "array", "items": {"type": "integer", "minimum": 0}}}}`

func mustNew(t testing.TB, schema string) *Spec {
	t.Helper()
	var data []byte
	if schema != "" {
		data = []byte(schema)
	}
	spec, err := New("r", data)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func extract(spec *Spec, chunks ...string) (string, error) {
	e := spec.NewExtractor()
	for _, chunk := range chunks {
		e.Write(chunk)
	}
	result, err := e.Result()
	return string(result), err
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct{ schema, words, want string }{
		{"", "x <r>\n a <b> \"c\" </r> y", `"a <b> \"c\""`},
		{"", "<r></r>", `""`},
		{"", "<r>```\na\n```</r>", "\"```\\na\\n```\""},
		{"", "<r>one</r><r>two</r></r>", `"two"`},
		{"", "I use <r> tags: <r>yes</r>, see <r> above", `"yes"`},
		{"", "<r>" + strings.Repeat("x", maxAnswer+5) + "</r><r>short</r>", `"short"`},
		{listSchema, `<r>{"z": "\\", "a": [1, 12345678901234567890123, 1e3]}</r>`, `{"z":"\\","a":[1,12345678901234567890123,1e3]}`},
		{listSchema, "<r>\n```json\r\n{\"a\": []}\r\n```\n</r>", `{"a":[]}`},
		{listSchema, "<r>~~~\n{\"a\": []}\n~~~</r>", `{"a":[]}`},
		{listSchema, "<r>```JSON {\"a\": []}```</r>", `{"a":[]}`},
		{"true", "<r>```\n\"```\"\n```</r>", "\"```\""},
		{"true", "<r>```true\n```</r>", "true"},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "type": "null"}`, "<r>null</r>", "null"},
	} {
		if got, err := extract(mustNew(t, c.schema), c.words); got != c.want || err != nil {
			t.Errorf("%.60q: got %.60s, %v; want %s", c.words, got, err, c.want)
		}
	}
}

func TestMisses(t *testing.T) {
	spec := mustNew(t, listSchema)
	check := func(words, raw, want string) {
		_, err := extract(spec, words)
		miss, ok := errors.AsType[*Miss](err)
		if !ok || !strings.Contains(miss.Reason, want) || miss.Raw != raw {
			t.Fatalf("%.60q: got %v, want %q", words, err, want)
		}
		correction := spec.Correction(miss)
		if !strings.Contains(correction, miss.Reason) || !strings.Contains(correction, listSchema) {
			t.Errorf("the correction is %q", correction)
		}
	}
	check("nothing </r>", "", "no <r> tag")
	check("<r>{", "", "does not close")
	check("<r>"+strings.Repeat(" ", maxAnswer+1)+"</r>", strings.Repeat(" ", maxAnswer), "limit of 8 MiB")
	for raw, want := range map[string]string{
		" ":                    "empty",
		"{\n\"a\": [1,]}":      "line 2: invalid character ']'",
		"{} {}":                "after top-level value",
		"{}":                   "at the top level: missing property 'a'",
		`{"a": [1, "x"]}`:      "at '/a/1': got string, want integer",
		`{"a": [1e999999999]}`: "limit of 1000 digits",
		`{"a": [` + strings.Repeat("-1,", 14) + "0]}":       "and 4 more",
		strings.Repeat("[", 201) + strings.Repeat("]", 201): "200 levels",
	} {
		check(`<r>{"a": []}</r> <r>`+raw+"</r>", raw, want)
	}
}

func TestAnEchoOfTheCorrectionIsNoAnswer(t *testing.T) {
	spec := mustNew(t, "")
	if got, err := extract(spec, spec.Correction(&Miss{Reason: "it was late"})); err == nil {
		t.Errorf("got %s", got)
	}
	_, err := extract(spec, "nothing")
	miss, _ := errors.AsType[*Miss](err)
	if got, err := extract(spec, spec.Correction(miss)); err == nil {
		t.Errorf("got %s", got)
	}
}

func TestNewRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tag := range []string{"", "<r>", "a b", "a/b", strings.Repeat("r", maxTagLen+1)} {
		if _, err := New(tag, nil); err == nil || !strings.Contains(err.Error(), "cannot be an output tag") {
			t.Errorf("%q: got %v", tag, err)
		}
	}
	for schema, want := range map[string]string{
		"":                                   "empty",
		"{\n\n\"type\": 'x'}":                "line 3",
		`{"type": "text"}`:                   "at '/type'",
		`[]`:                                 "not a valid JSON Schema",
		`{"pattern": "(?=a)"}`:               "at '/pattern'",
		`{"$ref": "#/$defs/gone"}`:           "#/$defs/gone",
		`{"$ref": "other.json"}`:             `refers to "other.json"`,
		`{"$ref": "file://` + file + `"}`:    "nothing is loaded",
		strings.Repeat(" ", maxSchema) + "1": "limit of 1 MiB",
	} {
		if _, err := New("r", []byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", schema, err, want)
		}
	}
}

func TestChunksMakeNoDifference(t *testing.T) {
	spec := mustNew(t, "")
	tags := regexp.MustCompile("</?r>")
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"<r>", "</r>", "<", "</", "r", ">", "é"})).Draw(t, "words"), "")
		want, start := "", -1
		for _, at := range tags.FindAllStringIndex(words, -1) {
			if words[at[0]+1] != '/' {
				start = at[1]
			} else if start >= 0 {
				want, start = `"`+words[start:at[0]]+`"`, -1
			}
		}
		var chunks []string
		for words != "" {
			n := rapid.IntRange(1, min(len(words), 6)).Draw(t, "size")
			chunks, words = append(chunks, words[:n]), words[n:]
		}
		if got, _ := extract(spec, chunks...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func FuzzResult(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2e3]}`, "```json\n{}\n```", `"\\\""`, "`", "\xff"} {
		f.Add(seed)
	}
	specs := []*Spec{mustNew(f, ""), mustNew(f, "true"), mustNew(f, listSchema)}
	f.Fuzz(func(t *testing.T, content string) {
		for _, spec := range specs {
			got, err := extract(spec, "<r>", content, "</r>")
			if _, missed := errors.AsType[*Miss](err); missed == json.Valid([]byte(got)) {
				t.Errorf("%q gave %q, %v", content, got, err)
			}
		}
	})
}

func BenchmarkExtractor(b *testing.B) {
	for name, unit := range map[string]string{"plain": "compiling package 12345\n", "markup": "<p>some <b>text</b></p>\n", "answers": "<r>yes</r>\n"} {
		chunk := strings.Repeat(unit, 32<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			e := mustNew(b, "").NewExtractor()
			b.SetBytes(int64(len(chunk)))
			b.ReportAllocs()
			for b.Loop() {
				e.Write(chunk)
			}
		})
	}
}
