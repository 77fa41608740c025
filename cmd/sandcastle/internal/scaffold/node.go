package scaffold

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const nodeVersion = "24"

type nodeManager struct {
	name  string
	locks []string
	// frozen installs what the lock file says, and loose installs without writing one.
	frozen, loose string
	// everyTest runs the tests of a workspace's packages.
	everyTest string
}

// nodeManagers are in the order in which their lock files count.
var nodeManagers = []nodeManager{
	{"pnpm", []string{"pnpm-lock.yaml"}, "pnpm install --frozen-lockfile", "pnpm install --no-lockfile", "pnpm --recursive --if-present run test"},
	{"bun", []string{"bun.lock", "bun.lockb"}, "bun install --frozen-lockfile", "bun install --no-save", `bun run --filter "*" test`},
	{"yarn", []string{"yarn.lock"}, "yarn install --frozen-lockfile", "yarn install --no-lockfile", "yarn workspaces run test"},
	{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, "npm ci", "npm install --no-package-lock", "npm test --workspaces --if-present"},
}

type packageJSON struct {
	PackageManager                                      string
	Scripts                                             map[string]json.RawMessage
	Workspaces                                          json.RawMessage
	Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
}

func findNode(at place) *Toolchain {
	var manifest packageJSON
	t := &Toolchain{
		Image:    "node:" + cmp.Or(pinned(at, `[2-9]\d`, ".nvmrc", ".node-version"), nodeVersion),
		Packages: map[string]string{"npm": "npm"},
	}
	if at.has("package.json") {
		t.manifest, t.problem = "package.json", json.Unmarshal(at.read("package.json"), &manifest)
	}
	named, version, _ := strings.Cut(manifest.PackageManager, "@")
	version = regexp.MustCompile(`^\d[\w.-]*`).FindString(version)
	chosen := slices.IndexFunc(nodeManagers, func(m nodeManager) bool { return m.name == named })
	if chosen < 0 {
		chosen = slices.IndexFunc(nodeManagers, func(m nodeManager) bool {
			return at.has(m.locks...) || m.name == "pnpm" && at.has("pnpm-workspace.yaml")
		})
	}
	if chosen < 0 {
		chosen = len(nodeManagers) - 1
	}
	manager := nodeManagers[chosen]
	if t.Name, t.manifest = manager.name, cmp.Or(t.manifest, at.first(manager.locks...)); t.manifest == "" {
		return nil
	}

	switch {
	case t.Name == "yarn" && (at.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")):
		manager.frozen, manager.loose, manager.everyTest = "yarn install --immutable", "yarn install", "yarn workspaces foreach --all run test"
		t.Install = "npm install -g corepack"
	case t.Name != "npm":
		t.Install = "npm install -g " + strings.TrimSuffix(t.Name+"@"+version, "@")
	}
	if t.Name == "pnpm" {
		// It would put its store in the worktree, which is not on the home's file system.
		t.env = map[string]string{"npm_config_store_dir": "/tmp/pnpm", "pnpm_config_store_dir": "/tmp/pnpm"}
	}
	workspace := manifest.Workspaces != nil || strings.Contains(string(at.read("pnpm-workspace.yaml")), "packages:")
	if slices.ContainsFunc(manager.locks, at.committed) {
		t.setUp = append([]string{manager.frozen}, at.hide("node_modules")...)
	} else if workspace || at.has(manager.locks...) || len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies) > 0 {
		t.setUp = append([]string{manager.loose}, at.hide("node_modules")...)
	}
	t.check = manifest.check(manager, workspace)
	return t
}

func (p packageJSON) check(manager nodeManager, workspace bool) (commands []string) {
	has := func(script string) bool {
		return p.Scripts[script] != nil && !strings.Contains(string(p.Scripts[script]), "no test specified")
	}
	for _, script := range []string{"typecheck", "type-check", "lint"} {
		if has(script) {
			commands = append(commands, manager.name+" run "+script)
		}
	}
	// Some test runners watch for changes unless CI is set.
	switch {
	case has("test") && manager.name == "bun": // `bun test` is its own runner, not the script.
		return append(commands, "CI=true bun run test")
	case has("test"):
		return append(commands, "CI=true "+manager.name+" test")
	case workspace:
		return append(commands, "CI=true "+manager.everyTest)
	case has("build"):
		return append(commands, manager.name+" run build")
	}
	return commands
}
