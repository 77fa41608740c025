package scaffold

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandcastle-go/sandcastle/internal/shellword"
)

// The environment is outside the worktree. It sees the packages that are installed
// already, which then need no download.
const (
	makeVenv   = "python3 -m venv --system-site-packages ~/.venv"
	venvPython = "~/.venv/bin/python"
)

type pyproject struct {
	Project *struct {
		Dependencies, Dynamic []string
		Extras                map[string][]string `toml:"optional-dependencies"`
	}
	Tool   struct{ Poetry *struct{} }
	Groups map[string][]unread `toml:"dependency-groups"`
}

// unread is a requirement or a table, of which only the presence matters.
type unread struct{}

func (*unread) UnmarshalText([]byte) error { return nil }

func findPython(at place) *Toolchain {
	requirements := at.glob("requirements.txt", "requirements?dev.txt", "requirements?test*.txt", "dev?requirements.txt", "test?requirements.txt", "requirements/dev.txt", "requirements/test.txt")
	t := &Toolchain{
		Name: "python3", Image: "python:" + cmp.Or(pinned(at, `3\.\d+`, ".python-version"), "3"), Packages: map[string]string{"pip3": "python3-pip python3-venv"},
		manifest: at.first(append([]string{"pyproject.toml", "setup.py"}, requirements...)...), env: map[string]string{"PYTHONDONTWRITEBYTECODE": "1"},
	}
	if t.manifest == "" {
		return nil
	}
	var manifest pyproject
	t.problem = toml.Unmarshal(at.read("pyproject.toml"), &manifest)
	declared := slices.ContainsFunc(append(requirements, "pyproject.toml", "setup.py", "setup.cfg"), func(name string) bool { return bytes.Contains(at.read(name), []byte("pytest")) })
	tests := pythonTests(at, declared)
	pytest, python := tests == "pytest", "python3"

	switch {
	case at.has("uv.lock"):
		t.Name, t.setUp, python = "uv", []string{"uv sync" + manifest.extras(" --extra ", " --extra ", "")}, "uv run python"
		if at.committed("uv.lock") {
			t.setUp[0] += " --locked"
		}
		if pytest && !bytes.Contains(at.read("uv.lock"), []byte(`name = "pytest"`)) {
			python = "uv run --with pytest python"
		}
		t.setUp = append(t.setUp, at.hide("*.egg-info")...)
	case at.has("poetry.lock") || manifest.Tool.Poetry != nil:
		t.Name, t.setUp, python = "poetry", []string{"poetry install --no-interaction" + manifest.extras(" --extras ", " --extras ", "")}, "poetry run python"
	default:
		if t.setUp = manifest.pipSetUp(at, requirements, pytest); t.setUp != nil {
			python = venvPython
		}
	}
	if t.Name != "python3" {
		t.Install = "PIP_BREAK_SYSTEM_PACKAGES=1 pip3 install --user " + t.Name
	}
	if tests != "" {
		t.check = []string{python + " -m " + tests}
	}
	return t
}

// pythonTests returns the module that runs the tests, with its arguments, if there are any.
func pythonTests(at place, declaresPytest bool) string {
	tests := at.glob("test*.py", "*_test.py", "*/test*.py", "*/*_test.py", "*/*/test*.py")
	tests = slices.DeleteFunc(tests, func(name string) bool { return strings.HasPrefix(name, ".") })
	switch {
	case len(tests) == 0 && (!declaresPytest || !at.has("tests", "test")):
		return "" // Both runners fail where they find none.
	case declaresPytest || at.has("pytest.ini", "conftest.py", "tests/conftest.py"):
		return "pytest"
	case at.has("manage.py"):
		return "manage test"
	case !bytes.Contains(at.read(tests[0]), []byte("unittest")):
		return "pytest"
	}
	if dir := path.Dir(tests[0]); dir != "." && !at.has(dir+"/__init__.py") {
		return "unittest discover -s " + shellword.Quote("./"+dir)
	}
	return "unittest"
}

// pipSetUp is nil for a project that has all it needs in the standard library.
func (p pyproject) pipSetUp(at place, requirements []string, pytest bool) []string {
	var args string
	for _, name := range requirements {
		if len(bytes.TrimSpace(at.read(name))) > 0 {
			args += " -r " + shellword.Quote(name)
		}
	}
	extras := p.extras("[", ",", "]")
	itself := at.has("setup.py") || p.Project != nil && (at.has("src") || extras != "" || len(p.Project.Dependencies) > 0 || slices.Contains(p.Project.Dynamic, "dependencies"))
	if itself {
		args += ` -e ".` + extras + `"`
	}
	if pytest {
		args += " pytest"
	}
	setUp := []string{makeVenv}
	if groups := forTests(p.Groups); len(groups) > 0 {
		setUp = append(setUp, venvPython+` -m pip install "pip>=25.1"`)
		args += " --group " + strings.Join(groups, " --group ")
	}
	if args == "" {
		return nil
	}
	if setUp = append(setUp, venvPython+" -m pip install"+args); itself {
		setUp = append(setUp, at.hide("*.egg-info")...)
	}
	return setUp
}

// extras spells out the optional dependencies that tests are likely to need.
func (p pyproject) extras(before, between, after string) string {
	if p.Project == nil || len(forTests(p.Project.Extras)) == 0 {
		return ""
	}
	return before + strings.Join(forTests(p.Project.Extras), between) + after
}

func forTests[T any](groups map[string]T) []string {
	return slices.DeleteFunc([]string{"dev", "test", "tests", "testing"}, func(name string) bool {
		_, found := groups[name]
		return !found
	})
}
