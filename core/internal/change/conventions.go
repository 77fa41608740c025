package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

var (
	testFolders = []string{"test", "tests", "__tests__", "spec", "e2e"}

	ciFolders = []string{".github/workflows/", ".github/actions/", ".gitea/workflows/", ".forgejo/workflows/", ".gitlab/ci/", ".circleci/", ".buildkite/", ".woodpecker/", ".ci/"}
	ciFiles   = []string{".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".woodpecker.yml", "Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml", "cloudbuild.yaml"}

	// lockFiles are those whose extension does not say so.
	lockFiles = []string{"go.sum", "go.work.sum", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "Package.resolved", ".terraform.lock.hcl"}

	testName = anyOf(`^test[_-].*\.\w+$`, `^tests?\.\w+$`, `[_.-](?:test|spec)s?\.\w+$`, `[a-z0-9](?:Tests?|Spec)\.\w+$`, `\.(?:bats|feature)$`)

	// testStart matches the line that begins a test. Its groups, joined, are the test's name,
	// or its attribute where the name is on another line.
	testStart = atStart(
		`func (?:\([^)]*\) )?((?:Test|Fuzz|Example|test)\w*)\(`,                                     // Go, Swift
		`(?:(?:async|public) )?(?:def|function) (test\w*)`,                                          // Python, Ruby, PHP
		`(test_\w+) ?\(\) ?\{`,                                                                      // shell
		`[xf]?(?:it|test|@test)(?:\.\w+)*[( ]\s*(".*?"|'.*?'|\x60.*?\x60)`,                          // JavaScript, Ruby, Elixir, Bats
		`(TEST(?:_F|_P|_CASE)?\(.*?\))`,                                                             // C++
		`(#\[(?:\w+::)?test\b\]?|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b\]?)`, // Rust, Java, C#
	)

	// skip matches a line that turns a test off, or all the others.
	skip = anyOf(
		`\.Skip(?:f|Now)?\(`, `^//go:build ignore`,
		`\b(?:it|test|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip|skipIf|only|todo|fixme|failing)\b`, `^(?:x(?:it|test|describe|context)|fit|fdescribe)[( ]["'\x60]`,
		`\bpytest\.(?:mark\.)?(?:skip|xfail|importorskip)`, `^@(?:unittest\.)?(?:skip|expectedFailure)`, `\.skipTest\(`, `\bSkipTest\b`,
		`^(?:skip|pending)(?:$|[ (]["'])`, `^@tag :skip`,
		`^#\[ignore\b`, `^@(?:Disabled|Ignore)\b`, `^\[Ignore\b`, `\(Skip ?=`, `\bmarkTestSkipped\(`, `\bGTEST_SKIP\(`, `\bDISABLED_\w`, `\bXCTSkip`,
	)
	// skipHints have a word of each of those, and are far quicker to search for.
	skipHints = []string{"skip", "Skip", "SKIP", "gnore", ".only", ".todo", ".fixme", "fail", "Failure", "xit", "xtest", "fit", "describe", "xcontext", "pending", "Disabled", "DISABLED"}
)

func isSkip(line string) bool {
	return slices.ContainsFunc(skipHints, func(hint string) bool { return strings.Contains(line, hint) }) && skip().MatchString(line)
}

func atStart(patterns ...string) func() *regexp.Regexp {
	return anyOf("^(?:" + strings.Join(patterns, "|") + ")")
}

func anyOf(patterns ...string) func() *regexp.Regexp {
	return lazy.Regexp(strings.Join(patterns, "|"))
}
