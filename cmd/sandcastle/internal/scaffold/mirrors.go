package scaffold

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// registry is how a preset's programs are told of another source of packages.
type registry struct {
	// usual hosts need no more than the preset.
	usual []string
	// Any of variables names one, in either case. So does setting, in one of the user's
	// files, which start from the home, or of the project's.
	variables           []string
	setting             string
	userFiles, ownFiles []string
}

var registries = map[string]registry{
	"npm": {
		usual: []string{"registry.npmjs.org", "registry.yarnpkg.com"}, variables: []string{"npm_config_registry"},
		setting: `registry`, userFiles: []string{".npmrc"}, ownFiles: []string{".npmrc"},
	},
	"go": {
		usual: []string{"proxy.golang.org"}, variables: []string{"GOPROXY"},
		setting: `GOPROXY`, userFiles: []string{".config/go/env", "Library/Application Support/go/env"},
	},
	"pypi": {
		usual: []string{"pypi.org"}, variables: []string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"},
		setting: `(?:--)?index[-_]url`, userFiles: []string{".config/pip/pip.conf", ".pip/pip.conf"}, ownFiles: []string{"requirements.txt"},
	},
}

// mirror is a source of packages other than the usual one.
type mirror struct {
	// variable would tell a sandbox of it. It is empty if the project's own files do.
	variable string
	address  *url.URL
}

// mirrorIn prefers the project's choice, which is the one that a sandbox knows of.
func (r registry) mirrorIn(project string) (m mirror, found bool) {
	address := r.settingIn(project, r.ownFiles)
	for _, name := range r.variables {
		if address == "" {
			m.variable, address = name, cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name)))
		}
	}
	if home, err := os.UserHomeDir(); address == "" && err == nil {
		m.variable, address = r.variables[0], r.settingIn(home, r.userFiles)
	}
	// Go takes a list.
	m.address, _ = url.Parse(regexp.MustCompile(`^https?://[^,|\s]+`).FindString(address))
	return m, m.address != nil && m.address.Host != "" && !slices.Contains(r.usual, m.address.Host)
}

func (r registry) settingIn(dir string, names []string) string {
	for _, name := range names {
		path, _ := filepath.EvalSymlinks(filepath.Join(dir, name)) // What is not there sets nothing.
		text, _ := files.ReadIn(filepath.Dir(path), filepath.Base(path), maxManifest)
		if found := regexp.MustCompile(`(?m)^` + r.setting + `[ \t=]+"?([^\s"]+)`).FindSubmatch(text); found != nil {
			return string(found[1])
		}
	}
	return ""
}

// mirrorWarnings say how to use each mirror. Init does not do that itself, since the
// config is shared, and a private address needs the user's own consent.
func (p *Plan) mirrorWarnings() (warnings []string) {
	for _, preset := range p.Project.Presets() {
		r, known := registries[preset]
		if !known {
			continue
		}
		m, found := r.mirrorIn(p.Uses.Dir)
		if !found {
			continue
		}
		host := net.JoinHostPort(m.address.Hostname(), cmp.Or(m.address.Port(), map[string]string{"http": "80", "https": "443"}[m.address.Scheme]))
		var steps []string
		if p.Uses.Sandbox.Proxied {
			steps = append(steps, fmt.Sprintf("add %q to allow in %s", host, p.Shown("config.toml")))
		}
		switch {
		case m.variable == "":
		case m.address.User != nil:
			steps = append(steps, fmt.Sprintf("set %s in %s, since it has a login", m.variable, p.Shown(".env")))
		default:
			steps = append(steps, fmt.Sprintf("set %s = %q under [env] in %s", m.variable, m.address, p.Shown("config.toml")))
		}
		if len(steps) > 0 {
			warnings = append(warnings, fmt.Sprintf("your %s packages come from %s: for sandboxes to use that, %s", preset, m.address.Host, strings.Join(steps, ", and ")))
		}
	}
	return warnings
}
