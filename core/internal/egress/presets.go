package egress

// presets stand for the hosts that a package manager or a forge is spread over.
var presets = map[string][]string{
	"npm":    {"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"},
	"pypi":   {"pypi.org", "files.pythonhosted.org"},
	"go":     {"proxy.golang.org", "sum.golang.org", "storage.googleapis.com"}, // The first redirects to the last for a large module.
	"crates": {"crates.io", "index.crates.io", "static.crates.io"},
	"github": {"github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"},
}
