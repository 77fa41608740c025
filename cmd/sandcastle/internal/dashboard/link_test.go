package dashboard

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryModuleIsInTheScript(t *testing.T) {
	script, err := Script()
	if err != nil {
		t.Fatal(err)
	}
	names, _ := fs.Glob(embedded, "assets/*.js")
	for _, name := range names {
		if !strings.Contains(string(script), `modules["`+strings.TrimPrefix(name, "assets/")+`"] = `) {
			t.Errorf("nothing imports %s", name)
		}
	}
}

func TestWhatCannotBeLinkedIsRefused(t *testing.T) {
	for main, want := range map[string]string{
		`import { b } from "./a.js";`:    "a.js does not export",
		`import { a } from "./main.js";`: "imports itself",
		`import { a } from "./gone.js";`: "gone.js",
		`import * as a from "./a.js";`:   "cannot be linked",
		`export default 1;`:              "cannot be linked",
	} {
		files := fstest.MapFS{"main.js": {Data: []byte(main)}, "a.js": {Data: []byte("export const a = 1;\n")}}
		if _, err := link("main.js", files.ReadFile); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", main, err, want)
		}
	}
}
