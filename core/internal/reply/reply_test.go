package reply

import (
	"reflect"
	"strings"
	"testing"
)

// fenced stands in for the backquotes that a raw string cannot have.
var fenced = strings.NewReplacer("~~~", "```").Replace

func TestACodersAnswerInAnyDress(t *testing.T) {
	const script, asked = "print({\"code\": \"}\"})\n", `{"script": "print({\"code\": \"}\"})\n", "requirements": ["a"]}`
	for _, words := range []string{
		"<solution>" + asked + "</solution>",
		asked,
		"Sure! Here it is:\n~~~json\n" + asked + "\n~~~\nIt prints {\"code\": 1}.",
		"<solution>\n~~~json\n" + asked + "\n~~~",
		`I was to give {"script": "…"}, so: ` + asked,
		`{"solution": ` + asked + `}`,
		`{"unclosed": ` + asked,
		strings.Replace(asked, `\n`, "\n", 1),
		strings.Replace(asked, `"script"`, `"why": "", "code"`, 1),
		strings.Replace(asked, `["a"]`, `"a"`, 1),
		`{"script": "~~~python\nprint({\"code\": \"}\"})\n~~~", "requirements": ["a"]}`,
		"~~~python\ndraft\n~~~\n" + asked,
		"~~~python\n" + script + "~~~\n" + `{"requirements": ["a"]}`,
		`<think>{"script": "draft"}</think>` + "~~~py\n" + script + "~~~\n" + `{"requirements": ["a"]}`,
	} {
		if got, ok := Coder(fenced(words)); !ok || !reflect.DeepEqual(got, Solution{script, []string{"a"}}) {
			t.Errorf("%s\ngave %q, %v", words, got, ok)
		}
	}
}

func TestWordsWithNoScript(t *testing.T) {
	for _, words := range []string{"", "I cannot.", `{"script": " "}`, `{"script": "cut off`, `{"script": 1}`, "~~~python\ncut off", strings.Repeat(`{"`, 1000)} {
		if got, ok := Coder(fenced(words)); ok {
			t.Errorf("%.80s gave %q", words, got)
		}
	}
}

func TestRequirementsThatAreNoList(t *testing.T) {
	for given, want := range map[string][]string{
		`null`: nil, `""`: nil, `"a[x,y]>=1, <2,b\nc"`: {"a[x,y]>=1, <2", "b", "c"}, `[1]`: {"[1]"},
	} {
		if got, _ := Coder(`{"script": "x", "requirements": ` + given + "}"); !reflect.DeepEqual(got.Requirements, want) {
			t.Errorf("%s gave %q", given, got.Requirements)
		}
	}
}

func TestACriticsAnswerInAnyDress(t *testing.T) {
	for _, words := range []string{
		`<critique>{"advice": "Close it."}</critique>`, "Well:\n~~~json\n{\"advice\": \"Close it.\", \"cause\": 1}\n~~~",
		"<critique>\nClose it.\n</critique>", "Hm.\n</think>\nClose it.",
	} {
		if got := Critic(fenced(words)); got != "Close it." {
			t.Errorf("%s\ngave %q", words, got)
		}
	}
}
