package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestArgumentsAndCommandOutputAreData(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		const hostile = "!`touch marker` $(touch marker) '\"; touch marker {{T}}, x"
		w.write("issue.txt", "{{X}} !`touch marker`\n\n")
		w.write("p.md", "Fix {{ T }}\n!`cat issue.txt`\n!`printf %s {{T}}`\n\\{{T}} {{SOURCE_BRANCH}} {{TARGET_BRANCH}} !`echo $SANDCASTLE_ITERATION`\n")
		o := w.run("cat", "--prompt-file", "p.md", "--arg", "T="+hostile, "--arg", "SPARE=1").done("SPARE is not used")
		equal(t, "the prompt", o.Stdout, "Fix "+hostile+"\n{{X}} !`touch marker`\n"+hostile+"\n{{T}} main main 1\n")
		equal(t, "marker exists", w.exists("marker"), false)
	})
}

func TestAnInlinePromptArrivesByteForByte(t *testing.T) {
	w := newWorld(t)
	const prompt = "\uFEFFexplain {{BRANCH}} !`date`\r\n\x00\xff"
	w.launch(prompt, w.agentArgs("cat > got", "--prompt", "-")...).wait().done()
	equal(t, "the prompt", w.read("got"), prompt)
}

func TestThePromptLimitFromBothSides(t *testing.T) {
	w := newWorld(t)
	largest := strings.Repeat("x", core.MaxPromptBytes)
	o := w.launch(largest, w.agentArgs("wc -c", "--prompt", "-")...).wait().done()
	equal(t, "the bytes that arrived", strings.TrimSpace(o.Stdout), strconv.Itoa(len(largest)))
	w.launch(largest, w.agentArgs("head -c 3000000 /dev/zero | tr '\\0' y", "--prompt", "-")...).wait().done()
	w.launch(largest+"x", w.agentArgs("true", "--prompt", "-")...).wait().refused("32 MiB")
	w.write("p.md", "!`yes`")
	w.run("true", "--prompt-file", "p.md").failed("32 MiB")
}

func TestAFailedExpressionEndsTheRunFirst(t *testing.T) {
	w := newWorld(t)
	w.write("../p.md", "!`echo nope >&2; exit 4`")
	o := w.run("echo ran", append(merge, "--prompt-file", "../p.md")...).failed("exit 4", "exited with 4", "nope")
	equal(t, "the agent's words", o.Stdout, "")
	w.expectTidy("main")
}

func TestTheReviewerSeesTheBranchesDiff(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc dev; C d")
	w.run("C f", "--branch", "x").done()
	w.write("../p.md", "!`git diff --name-only {{TARGET_BRANCH}}...{{SOURCE_BRANCH}}`")
	equal(t, "the diff", w.run("cat", "--branch", "x", "--prompt-file", "../p.md").done().Stdout, "f")
}
