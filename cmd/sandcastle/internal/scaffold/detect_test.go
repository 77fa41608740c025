package scaffold

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const ignored = "node_modules/\n*.egg-info/\ntarget/\n"

func TestCommandsFitTheProject(t *testing.T) {
	const tested, pytest = `{"scripts": {"test": "vitest"}}`, "def test_a(): pass"
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for name, c := range map[string]struct {
		files        map[string]string
		setUp, check string
	}{
		"nothing":         {nil, "", ""},
		"only go.mod":     {map[string]string{"go.mod": ""}, "go mod download", "go test ./..."},
		"vendored":        {map[string]string{"go.mod": "", "vendor/modules.txt": ""}, "", "go test ./..."},
		"go.work":         {map[string]string{"go.work": ""}, "go mod download", `go test $(go list -m -f "{{.Path}}/...")`},
		"cargo":           {map[string]string{"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test --workspace"},
		"only pnpm's":     {map[string]string{"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", ""},
		"npm":             {map[string]string{"package.json": "\ufeff" + tested, "package-lock.json": ""}, "npm ci", "CI=true npm test"},
		"an ignored lock": {map[string]string{"package.json": tested, "package-lock.json": "", ".gitignore": ignored + "*-lock.json"}, "npm install --no-package-lock", "CI=true npm test"},
		"npm init":        {map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1", "build": "tsc"}}`}, "", "npm run build"},
		"bun":             {map[string]string{"package.json": `{"scripts": {"test": "t", "lint": "l"}}`, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run lint && CI=true bun run test"},
		"yarn 1":          {map[string]string{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "CI=true yarn test"},
		"a named manager": {map[string]string{"package.json": `{"packageManager": "yarn@4.1.0+sha.1"}`, "yarn.lock": "", "pnpm-lock.yaml": ""}, "yarn install --immutable", ""},
		"a workspace":     {map[string]string{"package.json": "{}", "pnpm-workspace.yaml": "packages: [a]"}, "pnpm install --no-lockfile", "CI=true pnpm --recursive --if-present run test"},
		"uv": {
			map[string]string{"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']\ndocs = []", "uv.lock": `name = "pytest"`, "tests/test_a.py": pytest},
			"uv sync --extra test --locked", "uv run python -m pytest",
		},
		"poetry": {map[string]string{"pyproject.toml": "[tool.poetry]\nname = 'a'", "test_a.py": "import unittest"}, "poetry install --no-interaction", "poetry run python -m unittest"},
		"requirements": {
			map[string]string{"requirements.txt": "flask", "requirements-dev.txt": "black", "tests/test_a.py": pytest},
			makeVenv + "; ~/.venv/bin/python -m pip install -r requirements.txt -r requirements-dev.txt pytest", "~/.venv/bin/python -m pytest",
		},
		"groups, and no tests": {
			map[string]string{"pyproject.toml": "[project]\ndependencies = ['a']\n[dependency-groups]\nlint = ['b']\ndev = ['pytest', {include-group = 'lint'}]"},
			makeVenv + `; ~/.venv/bin/python -m pip install "pip>=25.1"; ~/.venv/bin/python -m pip install -e "." --group dev`, "",
		},
		"two languages": {map[string]string{"go.mod": "", "package.json": tested}, "go mod download", "go test ./... && CI=true npm test"},
		"subfolders": {
			map[string]string{"api/go.mod": "", "it's/package.json": tested, "examples/Cargo.toml": "", "target/Cargo.toml": ""},
			"(cd ./api && go mod download)", `(cd ./api && go test ./...) && (cd './it'\''s' && CI=true npm test)`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repository(t, c.files)
			p := detect(t.Context(), dir, dir)
			if setUp := strings.Join(p.SetUp, "; "); setUp != c.setUp || p.Check != c.check || len(p.notes) > 0 {
				t.Errorf("got %q and %q with the notes %q\nwant %q and %q", setUp, p.Check, p.notes, c.setUp, c.check)
			}
		})
	}
}

func TestAManifestThatAgentsCannotUseIsPointedOut(t *testing.T) {
	dir := repository(t, map[string]string{"package.json": "{"})
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	notes := strings.Join(detect(t.Context(), dir, dir).notes, "\n")
	if !strings.Contains(notes, "go.mod is not committed") || !strings.Contains(notes, "package.json cannot be read") {
		t.Errorf("the notes are %q", notes)
	}
}

func repository(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	write(".gitignore", ignored)
	for name, content := range files {
		write(name, content)
	}
	cmd := exec.Command("sh", "-ec", "git init -q; git add .; git -c user.name=A -c user.email=a@example.com -c commit.gpgsign=false commit -qm first")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}
