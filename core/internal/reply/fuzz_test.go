package reply

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzCoder(f *testing.F) {
	f.Add("Here:\n```python\nprint({\"script\": 1})\n```\n", "print(\"}\")\n")
	f.Add(`<think>{"code": "draft"}</think> {"requirements": "a[x,y]>=1,<2, b"} {"cut`, "x = '\\'")
	f.Fuzz(func(t *testing.T, before, script string) {
		if found, ok := Coder(before); ok == (strings.TrimSpace(found.Script) == "") {
			t.Errorf("got %q, and %v", found.Script, ok)
		}
		script = strings.ToValidUTF8(script, "")
		if strings.TrimSpace(script) == "" || strings.HasPrefix(script, "```") || strings.Count(before, "{") >= maxCandidates {
			return
		}
		answer, _ := json.Marshal(map[string]string{"script": script})
		if found, _ := Coder(before + "\n<solution>" + string(answer) + "</solution>"); found.Script != script {
			t.Errorf("the last answer is %q, and %q was taken", script, found.Script)
		}
	})
}
